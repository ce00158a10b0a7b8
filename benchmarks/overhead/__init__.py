"""Time per durable no-op task, in FCAO and in two libraries for durable work."""
