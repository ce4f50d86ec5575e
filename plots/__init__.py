"""Results as pictures. Nothing here knows about the web or the database."""
