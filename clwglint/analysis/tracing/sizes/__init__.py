"""Stage 5: finds the group sizes that a kernel is tied to."""
