"""Checks that need a GPU or NeMo, which the tests cannot count on."""
