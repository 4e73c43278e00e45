"""Networks that play through numpy: their inputs, their layers, the discard judge, and the shipped weights."""

from piquet_agents.old_names import forwarder

__getattr__ = forwarder(__name__)
