"""A world as a page: one file for `fcao report`, and live for `fcao ui`."""

MOST = 1_000
"""How many rows of one kind a page holds. It says how many it left out."""
MOST_MINOR = 200
"""The same, for the long tables that few read to their end."""
