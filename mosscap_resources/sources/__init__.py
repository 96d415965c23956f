"""Finds the recordings that the inputs name, and what users say about them."""
