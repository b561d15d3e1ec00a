"""The structure of a kernel: what stands inside what, where pointers lead, and what decides a value."""
