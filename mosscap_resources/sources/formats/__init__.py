"""One module for each format that describes recordings, and what those modules share."""
