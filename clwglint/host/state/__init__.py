"""The state of an evaluation: values, undecided branches, and commands in flight."""
