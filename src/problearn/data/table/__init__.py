"""Reading a researcher's own table."""
