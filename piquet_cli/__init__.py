"""The `piquet` command. It parses, calls and prints."""
