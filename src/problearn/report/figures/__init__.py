"""The figures, and their common look."""
