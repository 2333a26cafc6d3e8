"""What the models and the data sources stand on: pictures, text, data folders and files."""
