"""From cells as typed to values: which kind a column is, and how each kind is read."""
