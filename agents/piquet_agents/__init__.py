"""Agents that play from the observation and the mask alone."""

from piquet_agents.loading import load

__all__ = ["load"]
