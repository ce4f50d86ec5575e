"""Studies: many runs on the same data, and what they show. The API imports this, so it needs no compiler."""
