"""Methods that improve a partition into k clusters."""
