"""What the algorithms ask of a network, and the two that ship."""
