"""GitHub, through `gh` and git: tickets, pull requests, their CI and their reviews."""
