"""Exact play of the cards."""
