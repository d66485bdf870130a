"""The built-in response stages."""
