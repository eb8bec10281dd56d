"""Runs the checks in a prefix, and judges them."""
