"""Locates a checkout's state directory, maintains its public paths in `.fcao/`, and migrates it."""
