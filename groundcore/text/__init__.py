"""From sentences to tokens, concepts, tags and embeddings."""
