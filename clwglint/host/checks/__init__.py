"""Finds what the recorded launches and commands imply, for rules to report."""
