"""The panels of a report, by subject. Each function yields (key, panel) pairs."""
