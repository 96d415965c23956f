"""Whose speech it is."""
