"""An agent on another machine, reached over A2A. `fcao serve` shares `terms`, `files` and `parts`."""
