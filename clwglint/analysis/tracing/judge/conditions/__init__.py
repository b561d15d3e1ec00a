"""The conditions of the table in `excuses`, by what they blame. Each tests one candidate."""
