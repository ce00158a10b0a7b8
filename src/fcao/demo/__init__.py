"""`fcao demo`: a sample project, and a scripted model that works it through the real OpenHarness loop."""

SCRIPTED = "scripted"
"""The name of that model, by which a report labels its worlds."""
