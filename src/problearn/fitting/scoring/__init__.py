"""A model's loss on each part of the trials, at many parameter sets."""
