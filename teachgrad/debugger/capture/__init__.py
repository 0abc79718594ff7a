"""Turning a run of either engine into the events of a trace."""
