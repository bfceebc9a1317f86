"""Table files and frames: everything that guesses at how people wrote them."""
