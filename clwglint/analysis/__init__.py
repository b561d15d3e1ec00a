"""Facts about kernels, each computed once and on demand. The rules word the findings."""
