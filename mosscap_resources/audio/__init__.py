"""Decodes and cuts audio, and finds the speech in it."""
