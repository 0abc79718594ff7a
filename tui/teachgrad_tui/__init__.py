"""The terminal debugger. It draws the views of `teachgrad.debugger`, and knows no engine."""
