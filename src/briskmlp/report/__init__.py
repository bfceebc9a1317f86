"""What a model learned: its scores in words, its plots, and a page that holds them all."""
