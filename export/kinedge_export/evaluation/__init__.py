"""Evaluation of a model on labeled recordings: event matching, metrics and the HTML report."""
