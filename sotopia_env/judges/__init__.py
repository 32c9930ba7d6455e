"""Scoring open scenarios with a model."""
