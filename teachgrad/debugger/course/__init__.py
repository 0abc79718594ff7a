"""What the lesson notebooks import: exercises that a live run grades, and excerpts to read.

An exercise is a function of no arguments, the program. Each check records the program, and compares
what the student says with the trace. Where no single step shows why an answer is wrong, `about=`
names the rule to point to. For the course's own exercises, hints/ knows the likely mistakes.
"""

from teachgrad.debugger.course.building.engine import Engine
from teachgrad.debugger.course.excerpts import rule, source
from teachgrad.debugger.course.experiments import what_if, worked
from teachgrad.debugger.course.orders import predict_hooks, predict_nodes
from teachgrad.debugger.course.results import check, predict_outcome, predict_values
from teachgrad.debugger.course.verdict import Verdict

__all__ = [
    "Engine",
    "Verdict",
    "check",
    "predict_hooks",
    "predict_nodes",
    "predict_outcome",
    "predict_values",
    "rule",
    "source",
    "what_if",
    "worked",
]
