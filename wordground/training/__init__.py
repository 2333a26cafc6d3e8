"""The training run. Only this package and `evaluation` import Lightning, Hydra and the data modules."""
