"""Read what other tools wrote: the published engine's store and result files."""
