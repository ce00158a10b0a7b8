"""A world in words, for the terminal and the page alike."""
