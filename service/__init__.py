"""The HTTP API and its pages: one folder a resource, and what they share."""
