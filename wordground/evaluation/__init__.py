"""A model's figures on held-out items."""
