"""Each speaker's profile, and how far a sentence deviates from it."""
