"""What each pane shows at a step. A view is a plain function from a `Moment` to rows of text."""
