"""The panes. Each is shown one `Moment` at a time, and asks the screen to move by a message."""
