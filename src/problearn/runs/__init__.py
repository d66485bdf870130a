"""Fitting into a folder that can be resumed, and reading its results."""
