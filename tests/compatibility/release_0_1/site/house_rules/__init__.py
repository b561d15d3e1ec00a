"""A package of rules that uses all of the documented interface."""
