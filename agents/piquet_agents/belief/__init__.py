"""What the other hand can be: reading an observation, deduction, and sampled games."""

from piquet_agents.old_names import forwarder

__getattr__ = forwarder(__name__)
