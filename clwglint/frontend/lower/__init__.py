"""Lowers the parser's tree to the typed tree."""
