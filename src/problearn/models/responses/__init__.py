"""The built-in response models."""
