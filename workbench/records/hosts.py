"""Host names that never leave the machine."""

LOOPBACK = ("127.0.0.1", "localhost", "::1")
