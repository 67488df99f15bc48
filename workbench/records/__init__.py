"""The frozen types of the chain. No I/O."""
