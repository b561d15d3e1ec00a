"""Checks the fixes that rules propose (`offers`), and makes them (`rounds`)."""
