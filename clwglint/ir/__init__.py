"""Types, built-ins and the typed tree. Nothing here or later sees the parser's own nodes."""
