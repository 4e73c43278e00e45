"""Measuring agents: the arena, exact exploitability and the benchmark protocol."""
