"""Checks of barriers, fences and spin-waits that need no run."""
