"""The driver's side of a cluster, and what it shares with `fcao.worker`. Needs the `cluster` extra."""
