"""Finds the files of a run, and what each offers to the others."""
