"""How a model is declared, and the built-in ones, a file each."""
