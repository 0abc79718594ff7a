"""A picture is right if reading its characters back gives the graph that was drawn."""

import random
import re

import pytest

from teachgrad.debugger.layout import Box, Picture, Rect, lane_slots, lay_out
from tests.debugger.pictures import read_edges


def graph(*inputs, width=9):
    """Boxes keyed 0, 1, 2 and so on, with the given inputs."""
    return [Box(key, width, tuple(arguments)) for key, arguments in enumerate(inputs)]


def mlp(layers):
    inputs = [()]
    for _ in range(layers):
        x = len(inputs) - 1
        bias, weight, transposed, addmm = range(x + 1, x + 5)
        inputs += [(), (), (weight,), (bias, x, transposed), (addmm,)]
    return graph(*inputs)


def rnn(steps):
    inputs = [(), (), ()]  # two shared weights, and the first hidden state
    for _ in range(steps):
        hidden = len(inputs) - 1
        inputs += [(hidden, 0), (None, 1), (hidden + 1, hidden + 2), (hidden + 3,)]
    return graph(*inputs)


def scaled_chain(steps):
    """`x * w1 * w2 * ...`, with a new leaf at each step."""
    inputs = [()]
    for _ in range(steps):
        inputs += [(), (len(inputs) - 1, len(inputs))]
    return graph(*inputs)


def double_backward(layers):
    """An MLP, then its gradient, which uses each layer's result and weight in reverse order."""
    inputs = [box.inputs for box in mlp(layers)]
    for result in range(5 * layers, 0, -5):
        grad, transposed = len(inputs) - 1, result - 2
        inputs += [(grad, result), (transposed,), (grad + 1, grad + 2)]
    return graph(*inputs)


def random_graph(seed):
    rng = random.Random(seed)
    keys = rng.sample(range(-50, 50), rng.randint(1, 30))
    memory, widest = rng.choice([2, 5, 30]), rng.choice([1, 6, 24])
    boxes = []
    for i, key in enumerate(keys):
        choices = [None, *keys[max(0, i - memory) : i]]
        inputs = rng.choices(choices, k=rng.choice([0, 1, 1, 2, 2, 2, 3, 5]))
        boxes.append(Box(key, rng.randint(0, widest), tuple(inputs)))
    return boxes


SHAPES = {
    "one box": graph(()),
    "chain": graph((), (0,), (1,)),
    "square": graph((), (0, 0)),
    "diamond": graph((), (0,), (0,), (1, 2)),
    "residual": graph((), (0,), (1,), (2, 0)),
    "disconnected": graph((), (), (0,), (), (3,), (4,)),
    "two outputs": graph((), (0,), (1,), (2,), (0,)),
    "fan out": graph((), *[(0,)] * 12),
    "fan in": graph(*[()] * 12, range(12), width=1),
    "all to all": graph(*[()] * 4, *[range(4)] * 4, width=1),
    "every earlier box": graph(*(range(key) for key in range(9))),
    "mlp": mlp(3),
    "rnn": rnn(5),
    "double backward": double_backward(4),
    "scaled chain": scaled_chain(6),
}


def check(boxes):
    picture = lay_out(boxes)
    assert len(picture.lines) == picture.height
    assert {len(line) for line in picture.lines} == {picture.width}
    assert picture.boxes.keys() == {box.key for box in boxes}
    for box in boxes:
        x, y, width, height = picture.boxes[box.key]
        top, middle, bottom = (line[x : x + width] for line in picture.lines[y : y + height])
        assert width >= box.width + 2
        assert re.fullmatch("┌[─┴]+┐", top)
        assert middle == "│" + " " * (width - 2) + "│"
        assert re.fullmatch("└[─┬]+┘", bottom)
    assert read_edges(picture.lines, picture.boxes, picture.pins) == sorted(
        (producer, box.key, argument)
        for box in boxes
        for argument, producer in enumerate(box.inputs)
        if producer is not None
    )
    return picture


@pytest.mark.parametrize("name", SHAPES)
def test_a_common_shape_reads_back(name):
    check(SHAPES[name])


@pytest.mark.parametrize("first_seed", range(0, 400, 100))
def test_random_graphs_read_back(first_seed):
    for seed in range(first_seed, first_seed + 100):
        check(random_graph(seed))


def test_no_boxes_give_an_empty_picture():
    assert lay_out([]) == Picture(lines=[], boxes={}, pins={}, width=0, height=0)
    assert lane_slots([]) == 0


def test_only_an_earlier_box_gets_a_wire():
    picture = lay_out([Box(1, 5, (2,)), Box(2, 5, (None, 2, 99, 1))])
    assert read_edges(picture.lines, picture.boxes, picture.pins) == [(1, 2, 3)]


def test_a_repeated_key_is_refused():
    with pytest.raises(ValueError, match="key 7"):
        lay_out([Box(7, 5, ()), Box(7, 5, ())])


def test_a_box_grows_only_for_its_pins():
    picture = check([Box(0, 3, ()), Box(1, 1, (0, 0, 0), labels=(2, 0, 1))])
    assert picture.boxes[0].width == len("┌───┐")
    assert picture.boxes[1].width == len("┌▼ab▼▼c┐")


@pytest.mark.parametrize("name", ["chain", "square", "diamond", "residual", "scaled chain"])
def test_straight_hops_cost_no_rows(name):
    picture = lay_out(SHAPES[name])
    assert picture.height == 4 * len({rect.y for rect in picture.boxes.values()}) - 1


@pytest.mark.parametrize("model", [mlp, rnn, scaled_chain])
def test_a_deep_model_stays_narrow(model):
    assert check(model(40)).width <= 50


@pytest.mark.parametrize("name", ["diamond", "residual", "mlp", "double backward"])
def test_wires_do_not_cross_needlessly(name):
    assert not re.search("[─└┌├┬┴┼]│", "\n".join(lay_out(SHAPES[name]).lines))


def test_a_parameter_sits_just_above_its_first_use():
    boxes = lay_out(graph((), (), (1,), (2,), (3, 0))).boxes
    assert boxes[0].y == boxes[3].y


def test_consumers_share_their_producers_lane():
    assert lane_slots(mlp(3)) == 0
    assert lane_slots(graph((), (0,), (1, 0), (2, 0), (3, 0))) == 3


def test_the_same_boxes_give_the_same_picture():
    for seed in range(20):
        assert lay_out(random_graph(seed)) == lay_out(random_graph(seed))


def test_a_chain_may_be_deeper_than_pythons_stack():
    picture = lay_out(graph((), *((key,) for key in range(2999))))
    assert picture.boxes[2999] == Rect(0, 4 * 2999, 11, 3)


@pytest.mark.parametrize("between", ["   ", " ├ ", " ││", "│  "])
def test_the_reader_refuses_a_broken_wire(between):
    def read(row):
        lines = ["┌─┐", "│ │", "└┬┘", row, " ▼ ", "┌┴┐", "│ │", "└─┘"]
        return read_edges(lines, {0: Rect(0, 0, 3, 3), 1: Rect(0, 5, 3, 3)}, {(1, 0): (1, 4)})

    assert read(" │ ") == [(0, 1, 0)]
    with pytest.raises(AssertionError):
        read(between)
