"""From a user's columns to the points that an algorithm sees."""
