"""The web pages. They are rendered here, and act through the JSON API."""
