"""Reads C, C++ and Python host programs, without running them, into the records of `records`."""
