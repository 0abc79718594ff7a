"""Helpers for the detectors: the state of the run, walks over its graph, and source analysis."""
