"""Tournaments: which of several agents is best, and how sure that is."""

from sotopia_env.tournament.play import tournament
from sotopia_env.tournament.standings import read_standings

__all__ = ["read_standings", "tournament"]
