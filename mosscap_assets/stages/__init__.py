"""One file for each asset, holding its whole declaration. `graph.py` lists them."""
