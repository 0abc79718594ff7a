"""A miniature of teachgrad's engine, with the same names. docs/miniature.md walks through it."""

# Students write this file part by part, so it has no type annotations.
# mypy: allow-untyped-defs, allow-untyped-calls, no-check-untyped-defs
# mypy: disable-error-code="assignment"

import heapq
import itertools
import math
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import numpy as np

state = SimpleNamespace(grad_enabled=True)
counter = itertools.count()


@contextmanager
def set_grad_enabled(enabled):
    before, state.grad_enabled = state.grad_enabled, enabled
    try:
        yield
    finally:
        state.grad_enabled = before


# Tensors and nodes


class Tensor:
    def __init__(self, data, requires_grad=False):
        self.array = np.array(data, dtype=np.float32)
        self.shape = self.array.shape
        self.requires_grad = requires_grad
        self.grad = self.grad_fn = None
        self.accumulator = AccumulateGrad(self) if requires_grad else None

    def __add__(self, other):
        return apply(AddBackward0, self, other)

    def __mul__(self, other):
        return apply(MulBackward0, self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __pow__(self, exponent):
        return apply(PowBackward0, self, exponent=float(exponent))

    def __matmul__(self, other):
        if len(self.shape) != 2 or len(other.shape) != 2:
            raise NotImplementedError("the miniature multiplies only matrices")
        return apply(MmBackward0, self, other)

    def t(self):
        return apply(TBackward0, self)

    def sum(self):
        return apply(SumBackward0, self)

    def sum_to_size(self, shape):
        return apply(SumBackward1, self, shape=shape)

    def expand(self, shape):
        return apply(ExpandBackward0, self, shape=shape)

    def item(self):
        return self.array.item()

    def tolist(self):
        return self.array.tolist()

    def backward(self, *, retain_graph=None, create_graph=False):
        run_backward(GraphTask(self, None, retain_graph, create_graph))

    def register_hook(self, hook):
        return Handle(edge_of(self)[0].tensor_hooks, hook)

    def retain_grad(self):
        if self.grad_fn is not None:  # a leaf keeps its gradient anyway
            self.grad_fn.retained = self


class Node:
    saves = ()  # what `backward` needs: "input", "other", "result", or a setting's name

    def __init__(self, next_functions, shape, saved):
        self.next_functions = tuple(next_functions)  # one edge for each input
        self.shape = shape  # of the result, and so of the gradient that arrives
        self.saved = saved
        self.sequence = next(counter)
        self.tensor_hooks, self.pre_hooks, self.post_hooks = {}, {}, {}
        self.retained = None  # the tensor that called `retain_grad`

    def __lt__(self, other):
        return self.sequence > other.sequence  # `latest-first`

    def register_prehook(self, hook):
        return Handle(self.pre_hooks, hook)

    def register_hook(self, hook):
        return Handle(self.post_hooks, hook)


class AccumulateGrad(Node):
    def __init__(self, variable):
        super().__init__((), variable.shape, {})
        self.variable = variable
        self.sequence = math.inf  # `leaves-jump-the-queue`

    def backward(self, grad):
        accumulate(self.variable, grad)
        return ()


def accumulate(tensor, grad):
    tensor.grad = grad if tensor.grad is None else tensor.grad + grad


def edge_of(value):
    """Where a gradient for `value` goes: a node or None, and which output of that node."""
    if not isinstance(value, Tensor) or not value.requires_grad:
        return None, 0
    return value.grad_fn or value.accumulator, 0


def apply(op, *inputs, **settings):
    arrays = [each.array if isinstance(each, Tensor) else each for each in inputs]
    result = Tensor(op.forward(*arrays, **settings))
    edges = [edge_of(each) for each in inputs]
    if state.grad_enabled and any(node is not None for node, _ in edges):
        result.grad_fn = op(edges, result.shape, saved_for(op, inputs, result, settings))
        result.requires_grad = True
    return result


def saved_for(op, inputs, result, settings):
    known = dict(zip(("input", "other"), inputs, strict=False), result=result, **settings)
    return {name: known[name] for name in op.saves}


# Operations. `forward` works on arrays. `backward` works on tensors, so it has derivatives too.


class AddBackward0(Node):
    forward = staticmethod(np.add)

    def backward(self, grad):
        return grad, grad


class MulBackward0(Node):
    saves = ("input", "other")
    forward = staticmethod(np.multiply)

    def backward(self, grad, input, other):
        for_other = grad * input  # first, as in PyTorch: a second pass goes by this order
        return grad * other, for_other


class PowBackward0(Node):
    saves = ("input", "exponent")

    @staticmethod
    def forward(input, exponent):
        return input**exponent

    def backward(self, grad, input, exponent):
        return (grad * (input ** (exponent - 1) * exponent),)


class MmBackward0(Node):
    saves = ("input", "other")
    forward = staticmethod(np.matmul)

    def backward(self, grad, input, other):
        return grad @ other.t(), input.t() @ grad


class TBackward0(Node):
    forward = staticmethod(np.transpose)

    def backward(self, grad):
        return (grad.t(),)


class SumBackward0(Node):
    forward = staticmethod(np.sum)

    def backward(self, grad):
        ((source, _),) = self.next_functions
        return (grad.expand(source.shape),)


class SumBackward1(SumBackward0):
    @staticmethod
    def forward(input, shape):
        return sum_to_shape(input, shape)


class ExpandBackward0(Node):
    forward = staticmethod(np.broadcast_to)

    def backward(self, grad):
        return (grad,)  # `fit_to_inputs` sums it


def sum_to_shape(array, shape):
    """Undo broadcasting: sum over the dimensions that it added, and those that it stretched."""
    while array.ndim > len(shape):
        array = array.sum(axis=0)
    for axis, size in enumerate(shape):
        if size == 1:
            array = array.sum(axis=axis, keepdims=True)
    return array


# The backward pass


class GraphTask:
    """One call of `backward()`, or of `grad()` if there are `targets`."""

    def __init__(self, output, targets, retain_graph, create_graph):
        if not output.requires_grad or output.array.size != 1:
            raise RuntimeError("the output does not require grad, or is not a single number")
        self.root, self.seed = edge_of(output)[0], Tensor(np.ones(output.shape))
        self.targets = targets
        self.retain_graph = create_graph if retain_graph is None else retain_graph
        self.create_graph = create_graph
        self.waiting = count_dependencies(self.root)  # node -> gradients that have yet to come
        self.arrived = {}  # node -> the sum of those that have come
        self.ready = []  # a heap
        self.captured = {}  # node -> its gradient, for `grad()`
        graph = set(self.waiting)
        self.to_run = graph if targets is None else nodes_leading_to(targets, graph)
        self.to_reach = self.to_run | (graph & set(targets or ()))


def count_dependencies(root):
    counts, stack = {root: 1}, [root]  # the root waits for the seed
    while stack:
        for target, _ in stack.pop().next_functions:
            if target in counts:
                counts[target] += 1
            elif target is not None:
                counts[target] = 1
                stack.append(target)
    return counts


def send(task, node, grad):
    earlier = task.arrived.get(node)
    task.arrived[node] = grad if earlier is None else earlier + grad
    task.waiting[node] -= 1
    if task.waiting[node] == 0:  # `wait-for-all-consumers`
        heapq.heappush(task.ready, node)


def run_backward(task):
    with set_grad_enabled(task.create_graph):  # `gradients-have-graphs`
        send(task, task.root, task.seed)
        while task.ready:
            node = heapq.heappop(task.ready)
            visit(task, node, task.arrived.pop(node))


def visit(task, node, arrived):
    grad = fire(node.tensor_hooks, arrived)  # 1. Tensor.register_hook
    if node.retained is not None:
        accumulate(node.retained, grad)  # 2. Tensor.retain_grad (`retains-grad-last`)
    if node not in task.to_run:  # grad() stops here
        task.captured[node] = grad
        return
    task.captured[node] = arrived  # `capture-precedes-hooks`
    grads = fire(node.pre_hooks, (grad,))  # 3. Node.register_prehook
    sent = run_node(task, node, grads[0])  # 4. the node
    sent = fire(node.post_hooks, sent, grads)  # 5. Node.register_hook
    for (target, _), part in zip(node.next_functions, sent, strict=True):
        if target in task.to_reach:
            send(task, target, part)


def run_node(task, node, grad):
    if node.saved is None:
        raise RuntimeError("Trying to backward through the graph a second time")
    computed = node.backward(grad, **node.saved)
    if not isinstance(computed, tuple) or len(computed) != len(node.next_functions):
        raise TypeError("backward must return a tuple, with one gradient for each input")
    if node.saved and not task.retain_graph:  # `freed-per-node`
        node.saved = None
    return fit_to_inputs(task, node, computed)


def fit_to_inputs(task, node, grads):
    fitted = []
    for (target, _), grad in zip(node.next_functions, grads, strict=True):
        if target not in task.to_reach:
            grad = None
        elif grad.shape != target.shape:
            grad = grad.sum_to_size(target.shape)
        fitted.append(grad)
    return tuple(fitted)


def grad(output, inputs, *, retain_graph=None, create_graph=False):
    targets = [edge_of(each)[0] for each in ([inputs] if isinstance(inputs, Tensor) else inputs)]
    task = GraphTask(output, targets, retain_graph, create_graph)
    if not task.waiting.keys() >= set(targets):
        raise RuntimeError("one of the inputs has not been used in the graph")
    run_backward(task)
    return tuple(task.captured[target] for target in targets)


def nodes_leading_to(targets, graph):
    """The nodes of `graph` from which a path of one edge or more leads to one of `targets`."""
    found = set()
    for node in sorted(graph, key=lambda node: node.sequence):  # inputs before their results
        if any(each in found or each in targets for each, _ in node.next_functions if each):
            found.add(node)
    return found


# Hooks


class Handle:
    def __init__(self, hooks, hook):
        self.hooks, self.key = hooks, next(counter)
        hooks[self.key] = hook

    def remove(self):
        self.hooks.pop(self.key, None)


def fire(hooks, value, *extra):
    for hook in list(hooks.values()):  # a copy, as a hook may remove itself
        returned = hook(value, *extra)
        if returned is not None:  # `replacements-chain`
            value = returned
    return value


class Module:
    def __init__(self):
        self.pre_hooks, self.full_hooks = {}, {}

    def register_full_backward_pre_hook(self, hook):
        return Handle(self.pre_hooks, partial(hook, self))

    def register_full_backward_hook(self, hook):
        return Handle(self.full_hooks, partial(hook, self))

    def __call__(self, input):
        if not (state.grad_enabled and (self.pre_hooks or self.full_hooks)):
            return self.forward(input)
        if not input.requires_grad:
            raise NotImplementedError("the miniature's backward hooks need a tracked input")
        return call_with_hooks(self, input, dict(self.pre_hooks), dict(self.full_hooks))


class BackwardHookFunctionBackward(Node):
    """Does nothing, but marks a module's border (`two-wrapper-nodes`)."""

    forward = staticmethod(np.asarray)

    def backward(self, grad):
        return (grad,)


def call_with_hooks(module, input, pre_hooks, full_hooks):
    kept = []  # grad_output, while the pass is between the two borders

    def at_output(sent, arrived):
        kept[:] = [fire(pre_hooks, arrived)]
        return kept[0]

    def at_input(sent, arrived):
        return fire(full_hooks, sent, kept.pop()) if kept else None  # `full-hook-in-second-pass`

    input = apply(BackwardHookFunctionBackward, input)
    input.grad_fn.register_hook(at_input)
    output = apply(BackwardHookFunctionBackward, module.forward(input))
    output.grad_fn.register_hook(at_output)
    return output


# PyTorch's names for all this

tensor = Tensor
autograd = SimpleNamespace(grad=grad)
nn = SimpleNamespace(Module=Module, Parameter=lambda data: Tensor(data.array, requires_grad=True))
