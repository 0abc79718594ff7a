"""What keeps programs working that were written for PyTorch, or for an earlier teachgrad."""
