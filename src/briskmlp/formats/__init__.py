"""Model files: ours, other programs' (importers), and exports."""
