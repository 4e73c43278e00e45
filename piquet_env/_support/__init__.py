"""Plumbing that the packages share: files, memory, plugins, and checks of arguments."""
