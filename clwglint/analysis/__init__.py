"""Facts about kernels, each computed once and on demand. No analysis words a message."""
