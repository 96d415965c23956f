"""The user's own labels: understood, put on their sentences, and applied to others once learnt."""
