"""Loading, checking and importing scenarios."""
