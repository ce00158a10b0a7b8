"""A person as an agent. What is asked of them, and their answer, are files that outlive the driver."""
