"""Exact play of the cards."""

from piquet_agents.old_names import forwarder

__getattr__ = forwarder(__name__)
