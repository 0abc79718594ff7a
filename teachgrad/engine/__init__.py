"""The engine: how a graph is recorded, and how a backward pass walks it.

Read it in this order: node, op, formulas, saved, task, loop, accumulate, hooks, views.
docs/engine.md is a guide, and docs/rules.md explains every `rule-id` that a comment cites.
"""
