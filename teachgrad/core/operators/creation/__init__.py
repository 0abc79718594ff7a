"""New tensors: from data, patterns or random numbers."""
