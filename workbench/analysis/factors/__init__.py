"""Finding where failures concentrate. Only `search` and what it calls need scipy."""
