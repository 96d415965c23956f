"""Turns recordings into timed sentences."""
