"""What training works out from the sentences, in the same way for every model."""
