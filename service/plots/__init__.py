"""Pictures of results, drawn once for the API and the pages. matplotlib is slow to import, so import these late."""
