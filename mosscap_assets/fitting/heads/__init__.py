"""Fitting the probe's heads to a table of features, cross-validated by speaker."""
