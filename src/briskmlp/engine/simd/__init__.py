"""What Numba lacks: pointers, vectors, exp and log, random bits, and a safe disk cache."""
