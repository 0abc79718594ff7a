"""What a table of expressions cannot show: shared memory, versions, messages and warnings."""

import numpy as np
import pytest

import teachgrad
from tests.oracle import agree, graph_of, namespace

VIEWS = (
    "x[:] x[...] x[:,:] x[0] x[1,2] x[None] x.t() x.T x.view(-1) x.reshape(3,2) x.diagonal(1) "
    "x.unfold(1,2,1)[0,1] x.narrow(1,1,1) x.as_strided((2,),(2,),1) x.expand(1,2,3) x.squeeze() "
    "x.split(1)[1] x.unbind(1)[0] x.tensor_split(2)[0] x.unsafe_chunk(2)[0] x.view(torch.int32) "
    "x.movedim(0,1) x.unflatten(1,(3,1)) x.ravel() x.flatten(1) torch.einsum('ij->ji',x)"
)
COPIES = (
    "x[[0]] x[x>1] x[True] x.t().reshape(-1) x.flip(()) x.roll(0) x.repeat(1,1) x.rot90(0) "
    "x.tril(9) x.diag() torch.cat([x]) torch.stack([x]) torch.view_copy(x,(6,)) x[0,0].repeat(()) "
    "torch.split_copy(x,1)[0] x.repeat_interleave(1,0) x.index_select(0,torch.arange(2)) "
    "x[torch.tensor([1]),0] x[0,0].flip(0) x[0,0].roll(1) x[0].index_put((x[0]>9,),x[0,0])"
)


@pytest.mark.pytorch
@pytest.mark.parametrize("source", [*VIEWS.split(), *COPIES.split()])
def test_a_write_reaches_the_base_only_through_a_view(source):
    def program(torch):
        x = torch.arange(6.0).reshape(2, 3).clone()
        result = eval(source, namespace(torch) | {"x": x})
        result.zero_()
        return x, x._version, result._base is x

    agree(program)


@pytest.mark.pytorch
@pytest.mark.parametrize("change", ["t_()", "unsqueeze_(0)", "squeeze_()", "transpose_(0, 1)"])
@pytest.mark.parametrize("of", ["base", "base[1:]"])
def test_a_change_of_geometry_leaves_hooks_and_the_base_alone(change, of):
    def program(torch):
        leaf, seen = torch.rand(2, 3, requires_grad=True), []
        base = leaf * 2
        changed = eval(of, {"base": base})
        changed.register_hook(lambda grad: seen.append(list(grad.shape)))
        eval(f"changed.{change}")
        graphs = graph_of(changed), graph_of(base)
        changed.mul_(3).sum().backward()
        return seen, graphs, graph_of(changed), base._version, leaf.grad

    agree(program)


@pytest.mark.pytorch
@pytest.mark.parametrize(
    "write",
    [
        "y[1:] = y[:-1].clone()", "y[[0, 0]] += w", "y[:, 0] *= w[0]", "y[0], y[1] = w, w * 2",
        "y[y > 0.5] **= 2", "y[0][1] = w[2]", "y.diagonal().copy_(w)", "y.t()[0] = y[2] * w[1]",
        "y[1].index_add_(0, torch.tensor([0, 0, 2]), w)", "y[:2].tril_()",
        "y[1].scatter_(0, torch.tensor([2, 0, 1]), w)", "y[:, 1][[2, 0]] = w[:2]",
    ],
)  # fmt: skip
def test_a_statement_that_writes(write):
    def program(torch):
        x, w = torch.rand(3, 3, requires_grad=True), torch.rand(3, requires_grad=True)
        y = x.clone()
        exec(write, {"torch": torch, "y": y, "w": w})
        try:
            (y * torch.rand(3, 3)).sum().backward()
        except RuntimeError as error:
            return "modified by an inplace operation" in str(error)
        return y, y._version, graph_of(y), x.grad, w.grad

    agree(program)


@pytest.mark.pytorch
def test_cat_keeps_channels_last_only_if_all_have_it():
    def program(torch):
        plain = torch.rand(2, 3, 4, 5)
        last = plain.contiguous(memory_format=torch.channels_last)
        return [torch.cat(parts, 1).stride() for parts in ([last, last], [last, plain])]

    agree(program)


@pytest.mark.parametrize("read", ["x[index]", "x.gather(0, index)", "x.index_select(0, index)"])
def test_backward_notices_an_index_that_was_overwritten(read):
    index = teachgrad.tensor([0, 1])
    result = eval(read, {"x": teachgrad.ones(3, requires_grad=True), "index": index})
    index[0] = 2
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_a_piece_of_a_split_cannot_be_written_to():
    first, _ = teachgrad.ones(4, requires_grad=True).clone().chunk(2)
    with pytest.raises(RuntimeError, match="returns multiple views"):
        first.mul_(2)


def test_a_refused_assignment_changes_nothing():
    x = teachgrad.zeros(3)
    with pytest.raises(IndexError, match="index 3 is out of bounds"):
        x[[0, 3]] = 1.0
    assert (x.tolist(), x._version) == ([0, 0, 0], 0)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x @ x", r"mat1 and mat2 shapes cannot be multiplied \(2x3 and 2x3\)"),
        ("x.t().view(6)", "view size is not compatible with input tensor's size and stride"),
        ("x.view(4)", r"shape '\[4\]' is invalid for input of size 6"),
        ("x[2]", "index 2 is out of bounds for dimension 0 with size 2"),
        ("x[0, 0][0]", "invalid index of a 0-dim tensor"),
        ("x[0, 0, 0]", "too many indices for tensor of dimension 2"),
        ("torch.cat([x, x.t()])", "Sizes of tensors must match except in dimension 0"),
        ("torch.stack([x, x.t()])", "stack expects each tensor to be equal size"),
    ],
)
def test_a_message_keeps_the_words_that_people_search_for(source, words):
    with pytest.raises((RuntimeError, IndexError), match=words):
        eval(source, {"torch": teachgrad, "x": teachgrad.ones(2, 3)})


@pytest.mark.parametrize(
    "source",
    [
        "reshape(a, (4,))", "flatten(a)", "squeeze(a)", "transpose(a, 0, 1)", "t(a)", "tril(a)",
        "flip(a, [0])", "split(a, 1)", "diag(a)", "mm(x, a)", "matmul(a, x)", "outer(a, a)",
        "gather(x, 0, a)", "index_select(x, 0, a)", "einsum('ij', a)", "select(a, 0, 0)",
    ],
)  # fmt: skip
def test_a_numpy_array_is_not_taken_for_a_tensor(source):
    names = {"torch": teachgrad, "a": np.ones((2, 2)), "x": teachgrad.ones(2, 2).double()}
    with pytest.raises(TypeError, match="must be Tensor, not ndarray"):
        eval(f"torch.{source}", names)


@pytest.fixture
def every_warning():
    teachgrad.set_warn_always(True)
    yield
    teachgrad.set_warn_always(False)


@pytest.mark.usefixtures("every_warning")
@pytest.mark.parametrize(
    "source",
    ["x[0].T", "x[0, 0].mT", "torch.meshgrid(x[0])", "x[x[:, 0].byte()]", "x[[[0], [1]]]"],
)
def test_a_deprecated_spelling_warns_once_per_call(source):
    with pytest.warns(UserWarning) as caught:
        eval(source, {"torch": teachgrad, "x": teachgrad.ones(2, 3)})
    assert len(caught) == 1
