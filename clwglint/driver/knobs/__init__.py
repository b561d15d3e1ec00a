"""Finds the value of a macro with which a kernel fits a device."""
