"""Language names, syllable counts, ages, and formatting for users."""
