"""Training data and training loop of the request parser."""
