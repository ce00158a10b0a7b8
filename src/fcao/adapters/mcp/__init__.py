"""The Model Context Protocol: a tool that carries out tasks, and servers that are granted to agents."""
