"""What the algorithms ask of a network, and the two that ship."""

NETWORK_FILES = ("weights", "plain weights", "module weights")
