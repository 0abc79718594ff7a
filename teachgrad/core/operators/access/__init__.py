"""Reading a tensor's properties, values and memory. None of it has a derivative."""
