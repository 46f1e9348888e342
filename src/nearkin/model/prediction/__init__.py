"""Putting a state to use: predictions, explanations and scores."""
