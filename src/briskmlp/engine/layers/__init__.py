"""The ways to hold a layer, and to pass through it."""
