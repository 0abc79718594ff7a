"""What the findings are made from: the run so far, its graph, and the source in the trace."""
