"""The GSEM paper: words for single objects."""
