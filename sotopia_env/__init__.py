"""Scored multi-turn social episodes between LLM agents."""
