"""From a request to the objects that it means: parsing, spatial relations, resolving, and the status."""
