"""The debugger: what a recording means, step by step."""
