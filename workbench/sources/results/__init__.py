"""Other tools' per-case results: a reader for each format, and one assembler that makes runs of them."""
