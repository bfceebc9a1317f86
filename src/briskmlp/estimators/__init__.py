"""scikit-learn's estimator protocol, translated to our models."""
