"""Makes the edits of a fix. Each function returns none where it cannot edit, as inside a macro's body."""
