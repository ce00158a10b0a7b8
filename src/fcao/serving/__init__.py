"""`fcao serve`: FCAO as an A2A agent. Each task is a world, driven in a process of its own."""
