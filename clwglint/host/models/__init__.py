"""What the calls of OpenCL, of its bindings and of the standard libraries do."""
