"""Methods that look for dense regions."""
