"""What is particular to the two papers: their fits, claims and arguments."""
