"""The table as text and as pictures."""
