"""Texts in, labels out: the estimator, its inputs, its probabilities and its file."""
