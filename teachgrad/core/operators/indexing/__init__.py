"""Reading and writing at positions and masks."""
