"""What can be asked for and what comes back. Light to import: no numba."""
