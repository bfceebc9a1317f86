"""Columns that are worked out from a table's own, and the survey that chooses them."""
