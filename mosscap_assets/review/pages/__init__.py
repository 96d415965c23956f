"""The review server's routes."""
