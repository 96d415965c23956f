"""Chooses what to export, and writes the export folder."""
