"""Benchmarks against peers. docs/speed.md and docs/accuracy.md give the commands."""
