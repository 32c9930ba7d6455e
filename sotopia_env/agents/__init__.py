"""Policies: who plays."""
