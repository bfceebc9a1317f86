"""The network and all that trains it: parameters, functions, optimisers, the training loop."""
