"""Trained models: input encoding, networks and output decoding, and their default recipes."""
