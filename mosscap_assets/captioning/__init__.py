"""Scores in, words out: the baseline, the gate, clips, inline phrases and instructions."""
