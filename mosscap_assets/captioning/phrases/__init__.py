"""Chooses each sentence's caption and each clip's instruction, and explains the choices."""
