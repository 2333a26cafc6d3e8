"""The Bayesian grounder. docs/bayes.md maps the paper's symbols to this code."""
