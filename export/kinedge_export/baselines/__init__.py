"""The published classifiers and their tables."""
