"""Whether a parameter differs between groups or conditions, or with a covariate."""
