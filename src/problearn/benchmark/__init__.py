"""Protocols, folds, runs, recovery, stored results and executors."""
