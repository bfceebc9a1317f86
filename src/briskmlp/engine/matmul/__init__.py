"""Matrix products, assembled from register tiles."""
