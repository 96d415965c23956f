"""What runs cost in time and memory."""
