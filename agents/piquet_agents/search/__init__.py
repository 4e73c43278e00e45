"""The agents that search at each decision, and their playouts."""

from piquet_agents.old_names import forwarder

__getattr__ = forwarder(__name__)
