"""The generative semantic embedding model. docs/gsem.md maps the paper's symbols to this code."""
