"""The Celery worker, its supervised runner processes, and recovery."""
