"""Stage 4: gives each suspect its verdict."""
