"""What a kernel needs, and whether a device has it."""
