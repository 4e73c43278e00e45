"""Agents at the table with a person: advice, a game in progress, and its web server."""
