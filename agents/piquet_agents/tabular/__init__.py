"""Games small enough to list: information states, the sequence form, and policies that are tables."""

from piquet_agents.old_names import forwarder

__getattr__ = forwarder(__name__)
