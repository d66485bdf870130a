"""Machine code for a recurrence."""
