"""Data folders, and the examples and batches made from them."""
