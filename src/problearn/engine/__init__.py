"""Compiled evaluation and the optimisers. Knows no model by name."""
