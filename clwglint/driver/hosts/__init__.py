"""Links a host program's launches to their kernels, and checks those."""
