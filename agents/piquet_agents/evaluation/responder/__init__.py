"""A best response that searches: its posterior over the hidden cards, its search, and the games that score it."""
