"""How models are written to files and read back, trusting nothing."""
