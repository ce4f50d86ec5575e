"""Methods that join neighbouring points, and need no cluster count."""
