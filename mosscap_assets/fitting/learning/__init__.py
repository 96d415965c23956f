"""Learns the classes that a user labelled from a few examples of each, on stored features."""
