"""Datasets, and the examples that are cut from them."""
