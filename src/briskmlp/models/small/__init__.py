"""Models for microcontrollers: one network of integers, distilled to fit a budget of flash."""
