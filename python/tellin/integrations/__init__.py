"""A shell as a tool of an agent framework. Each module needs the extra of its name."""
