"""Cards, calls, positions and rules in words, read and written."""
