"""From the text of a request to a `Query`."""
