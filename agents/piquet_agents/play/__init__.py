"""A person against an agent: a game in progress, its web server, and advice."""
