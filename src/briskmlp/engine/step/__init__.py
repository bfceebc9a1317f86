"""One training step: reading a batch, the loss, the update, and the loop round them."""
