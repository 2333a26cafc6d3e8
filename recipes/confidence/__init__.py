"""Fit the description scorer and the confidence model on labelled frames."""
