"""Features: what a table's networks take of each extended row."""
