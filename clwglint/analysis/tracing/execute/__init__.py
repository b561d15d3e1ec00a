"""Stage 1: compiles a kernel into closures over NumPy arrays, which run it and log its accesses."""
