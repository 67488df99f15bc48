"""The published engine's store, read without changing it and translated into our records."""
