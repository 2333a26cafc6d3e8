"""What a model knows before it is trained: an image-text network, colours, and how they weigh against learning."""
