"""`fcao bench`: FCAO beside OpenHarness alone, its coordinator, and its coordinator with a verifier."""
