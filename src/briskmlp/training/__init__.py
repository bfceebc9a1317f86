"""Taking networks to the end: settings, optimisers, splits, stopping rules and metrics."""
