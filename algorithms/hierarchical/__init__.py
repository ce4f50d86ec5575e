"""Methods that merge or split clusters, one step at a time."""
