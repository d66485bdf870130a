"""From a model's Python to machine code that gives the same numbers."""
