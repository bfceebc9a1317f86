"""The compiled engine: tiles, matrix products, passes and threads. Arrays in, arrays out."""
