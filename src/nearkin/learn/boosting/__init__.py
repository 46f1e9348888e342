"""Gradient-boosted trees, whose scores become coordinates of a view. They predict nothing.

`inputs` derives what the trees split on, a `booster` grows them, and a `forest` is what is kept.
The constants were set on the half of the tables that benchmarks/suite.py marks for that.
"""
