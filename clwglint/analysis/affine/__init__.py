"""Indices as polynomials of the work-item ids, and what follows from them without running the kernel."""
