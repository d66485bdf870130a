"""Trial-by-trial variables of a model, beside the rows of the data."""
