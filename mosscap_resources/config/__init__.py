"""Settings tables, and the file that holds them."""
