"""Agents that speak the Agent Client Protocol. Its library is an extra, so nothing is imported here."""
