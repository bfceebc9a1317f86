"""One network: its parameters, activations, loss and starting weights."""
