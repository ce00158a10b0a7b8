"""`fcao worker`: runs a cluster's agents and checks, with the runtime that runs them on one machine."""
