"""The SQL database: the one source of truth for datasets, jobs and results."""
