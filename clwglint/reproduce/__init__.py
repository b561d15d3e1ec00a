"""Turns the witness of a finding into a run for Oclgrind. `reproductions.py` leads through the steps."""
