"""Learning from a neighbour table, on arrays alone.

A search gives a table (`neighbors`), the table becomes ballots (`ballots`), and one function turns
ballots into a vote (`votes`). Prediction, tuning and the estimators all take that one road.
"""
