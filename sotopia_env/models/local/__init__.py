"""Models that run in this process, through transformers. Importing this package imports no torch."""

from sotopia_env.models.local.backend import LocalBackend

__all__ = ["LocalBackend"]
