"""Loading datasets, and converting other file formats to them."""
