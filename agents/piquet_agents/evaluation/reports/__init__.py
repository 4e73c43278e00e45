"""Results as tables, pictures and web pages."""
