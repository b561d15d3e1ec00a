"""Combines the results of all files, and leaves out what the user has accepted."""
