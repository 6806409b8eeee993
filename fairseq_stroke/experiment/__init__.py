"""The `compare` command: systems, their runs, and the verdict."""
