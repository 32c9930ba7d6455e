"""The command line. It parses and prints; what it does is one library call."""
