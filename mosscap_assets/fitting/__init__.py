"""Fitting and verifying: `mosscap fit`, `mosscap verify`, and the weights that mosscap ships."""
