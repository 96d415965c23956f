"""Spoken language identification, for a recording and for each sentence."""
