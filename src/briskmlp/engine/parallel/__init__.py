"""Dividing a step among threads."""
