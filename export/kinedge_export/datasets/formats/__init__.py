"""One reader for each file format, and the registry that selects among them."""
