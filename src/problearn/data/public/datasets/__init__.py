"""The built-in datasets: a file each, which holds a `PublicDataset` named DATASET."""
