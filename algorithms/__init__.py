"""The numerics: nothing here knows about the web, the queue or the database."""
