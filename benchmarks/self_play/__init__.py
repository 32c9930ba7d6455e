"""The four kinds of advantage in self-play with a tiny model. docs/reference/self-play.md has the method."""
