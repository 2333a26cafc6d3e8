"""The Bayesian paper: sentences about scenes."""
