"""Builds the weights and norms that mosscap ships, from the public data folder."""
