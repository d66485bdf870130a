"""The search for each fit's best parameters."""
