"""The parts of `simulate` and `recover`."""
