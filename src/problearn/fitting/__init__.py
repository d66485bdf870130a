"""From a model and some subjects' trials to cross-validated fits."""
