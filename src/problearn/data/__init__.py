"""Datasets, the table reader, the public datasets and task simulation."""
