"""What the trials themselves show to be wrong with a reading of a table."""
