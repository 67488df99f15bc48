"""Arrays in, intervals out. No I/O."""
