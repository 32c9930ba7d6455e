"""The same work in each tool's own terms. Each module runs in a process of its own, in its tool's environment."""
