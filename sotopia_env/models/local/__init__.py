"""Models that run in this process, through transformers. Importing this package imports no torch."""
