"""What a run leaves behind: the events of a trace, and how they are written and read."""
