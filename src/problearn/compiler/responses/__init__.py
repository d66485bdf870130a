"""Compiled responses: their probabilities, their samples and their checks."""
