"""Whole Jacobians: `vmap` over the identity, backwards by rows or forwards by columns."""

from __future__ import annotations

import functools
from typing import Any

from teachgrad.autograd.functional import blocks_of, check_real, identity_for
from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.func._batching import vmap
from teachgrad.func._derivatives import Argnums, Func, Linearized, check_tensors, jvp, of_chosen
from teachgrad.utils._pytree import TreeSpec, tree_flatten, tree_leaves, tree_unflatten


def _nested(
    blocks: list[list[Tensor]], outputs: TreeSpec, inputs: TreeSpec, argnums: Argnums
) -> Any:
    """In the form of the outputs, with the form of the inputs at each leaf."""
    rows = [tree_unflatten(row, inputs) for row in blocks]
    return tree_unflatten(rows if isinstance(argnums, tuple) else [row[0] for row in rows], outputs)


def jacrev(
    func: Func, argnums: Argnums = 0, *, has_aux: bool = False, chunk_size: int | None = None
) -> Func:
    """The Jacobian, from one batched backward pass. It suits a function with few outputs."""
    if chunk_size is not None and chunk_size <= 0:
        raise user_error(ValueError, f"jacrev: chunk_size must be above 0, not {chunk_size}.")

    @functools.wraps(func, updated=())
    def jacobian(*args: Any) -> Any:
        call = Linearized("jacrev", *of_chosen(func, argnums, args, {}), has_aux)
        check_real(tree_leaves(of_chosen(func, argnums, args, {})[1]))
        pull_back = functools.partial(call.pull_back, retain_graph=True)
        rows = tree_leaves(vmap(pull_back, chunk_size=chunk_size)(identity_for(call.outputs)))
        parts = [each.split([output.numel() for output in call.outputs]) for each in rows]
        blocks = [
            [part[at].reshape(output.shape + part[at].shape[1:]) for part in parts]
            for at, output in enumerate(call.outputs)
        ]
        found = _nested(blocks, call.output_form, call.input_form, argnums)
        return (found, call.aux) if has_aux else found

    return jacobian


def jacfwd(
    func: Func, argnums: Argnums = 0, has_aux: bool = False, *, randomness: str = "error"
) -> Func:
    """The Jacobian, from one batched forward run. It suits a function with few inputs."""

    @functools.wraps(func, updated=())
    def jacobian(*args: Any) -> Any:
        partial, primals = of_chosen(func, argnums, args, {})
        inputs, input_form = tree_flatten(primals)
        check_tensors("jacfwd", "inputs", inputs)

        def push_forward(tangents: list[Tensor]) -> Any:
            return jvp(partial, primals, tree_unflatten(tangents, input_form), has_aux=has_aux)[1:]

        out_dims = (-1, None) if has_aux else -1
        columns, *aux = vmap(push_forward, 0, out_dims, randomness)(identity_for(inputs))
        outputs, output_form = tree_flatten(columns)
        check_real(outputs)
        blocks = [blocks_of(output, inputs) for output in outputs]
        found = _nested(blocks, output_form, input_form, argnums)
        return (found, *aux) if has_aux else found

    return jacobian


def hessian(func: Func, argnums: Argnums = 0) -> Func:
    """Forward mode over the backward pass."""
    return jacfwd(jacrev(func, argnums), argnums)
