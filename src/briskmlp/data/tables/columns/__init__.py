"""From a table's columns to numbers: what each holds, how it is spelled, and reading it.

A cell is read by a plain function of that cell and its learned column, so no row changes how
another is read. Long columns only take shortcuts to the same values. Nothing here imports polars or
runs one of its queries, which would hang in a forked process.
"""
