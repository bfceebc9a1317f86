"""Files and downloads to arrays and frames. Knows nothing of networks."""
