"""The conditions of the table in `excuses`, by what they blame. Each takes a candidate and says if it applies."""
