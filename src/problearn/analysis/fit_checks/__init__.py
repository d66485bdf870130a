"""How well the best models describe the data, whichever of them wins."""
