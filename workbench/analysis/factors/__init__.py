"""Finding where failures concentrate."""
