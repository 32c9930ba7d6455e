"""`tom-hard`: generated questions about minds, in families that no shortcut answers whole."""
