"""Models of tables: from columns to a network's inputs, and the default recipe."""
