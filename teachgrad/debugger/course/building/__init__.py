"""The lessons in which a student writes an engine: ../miniature.py, part by part.

parts.py puts a student's code in place of ours, probe.py records the result as a trace, and
engine.py compares that with a run on teachgrad's own engine.
"""
