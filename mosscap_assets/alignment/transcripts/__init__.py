"""Aligns a supplied transcript with the ASR's words."""
