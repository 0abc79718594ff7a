"""The chain rule, worked with a run's own numbers. It reads only the trace.

table      each node's derivatives, as short expressions (formulas/*.toml)
operands   what the names in an expression stand for at one node
binding    an expression and its operands become a term
notation   a term as text
elements   one element of a term, spelt out and evaluated
edges      one edge: formula, numbers and label
working    one visit
paths      one leaf
tangents   one step of forward mode
"""

from teachgrad.debugger.chain_rule.edges import edge_label, local_derivative
from teachgrad.debugger.chain_rule.higher_order import why_skipped
from teachgrad.debugger.chain_rule.paths import Path, Paths, paths_to
from teachgrad.debugger.chain_rule.tangents import WorkedTangent, work_tangent
from teachgrad.debugger.chain_rule.working import WorkedEdge, Working, work

__all__ = [
    "Path",
    "Paths",
    "WorkedEdge",
    "WorkedTangent",
    "Working",
    "edge_label",
    "local_derivative",
    "paths_to",
    "why_skipped",
    "work",
    "work_tangent",
]
