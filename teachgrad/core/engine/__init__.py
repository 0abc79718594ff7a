"""The engine: how a graph is recorded, and how a backward pass walks it.

Read it in this order: op, formulas, node, saved; passes, task, loop, accumulate; hooks, views.
The transforms come last: layers, forward_mode, tangents; batches, dispatch, batching_rules.
docs/engine.md is a guide, and docs/rules.md explains every `rule-id` that a comment cites.
"""
