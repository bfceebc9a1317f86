"""Models of small images: their inputs, augmentation and default recipe."""
