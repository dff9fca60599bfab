"""Forward passes, the learned metric and the prototype head. Nothing here reads training data."""
