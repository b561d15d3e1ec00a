"""Chooses the builds of a kernel source, and applies the rules to each."""
