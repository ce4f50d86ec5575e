"""`kume run` and `kume compare`: clients of the HTTP API."""
