"""Measures whether a trained model obeys its directions: the prompts, their takes, and the results."""
