"""LAION's Humaneness Ears: one Whisper encoder that gives all 99 scores and timed bursts."""
