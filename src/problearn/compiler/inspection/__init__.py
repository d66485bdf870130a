"""Reading a model's code and data without running it."""
