"""The built-in wrappers, each of which makes a new learner of any other."""
