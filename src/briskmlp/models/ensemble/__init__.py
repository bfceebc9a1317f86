"""The default model of a table: networks of several settings, weighted on held-out rows."""
