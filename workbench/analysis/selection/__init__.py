"""Choosing among candidates. `choice.select` is the way in; `checks` and `cases` need no statistics."""
