"""A model's arithmetic as data, and what can be derived from it."""
