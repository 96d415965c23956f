"""The two notations of a training row, each with its writer and parser."""
