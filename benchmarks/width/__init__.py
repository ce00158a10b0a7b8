"""Time and peak memory of each front door, on small and large inputs."""
