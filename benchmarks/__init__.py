"""Measurements of mosscap. RESULTS.md has the commands and their figures."""
