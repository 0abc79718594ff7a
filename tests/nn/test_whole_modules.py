"""Every kind of module moves whole between the engines, and heeds what PyTorch's heeds."""

import inspect
import io

import pytest

import teachgrad
from tests.oracle import agree, assert_same, namespace, plain, pytorch

pytestmark = [pytest.mark.pytorch, pytest.mark.filterwarnings("ignore")]

# What to pass for an argument that has no default. The rest get 4.
ARGUMENTS = {
    **dict.fromkeys(["kernel_size", "output_size", "size", "num_groups", "groups", "nhead"], 2),
    **dict.fromkeys(["num_heads", "upscale_factor", "downscale_factor", "norm_type"], 2),
    **dict.fromkeys(["padding", "dim"], 1),
    "unflattened_size": (2, 2),
    "threshold": 0.5,
}
WRITTEN_OUT = [
    "nn.RNN(4, 4, 2, nonlinearity='relu')",
    "nn.GRU(4, 4, 2, bias=False)",
    "nn.LSTM(4, 4, 2, bidirectional=True, proj_size=2)",
    "nn.Conv2d(4, 4, 2, padding='same', padding_mode='reflect')",
    "nn.Fold(3, 2)",
    "nn.Upsample(scale_factor=2)",
    "nn.UpsamplingNearest2d(3)",
    "nn.UpsamplingBilinear2d(3)",
    "nn.MultiheadAttention(4, 2, add_bias_kv=True)",
    "nn.Transformer(4, 2, 1, 1, 4, activation='gelu', batch_first=True)",
    "nn.TransformerEncoderLayer(4, 2, 4, activation=torch.tanh, batch_first=True)",
    "nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 4, batch_first=True), 2)",
    "nn.TransformerDecoder(nn.TransformerDecoderLayer(4, 2, 4), 1)",
    "nn.Sequential(nn.Linear(4, 4), nn.ReLU())",
    "nn.utils.weight_norm(nn.Linear(4, 4))",
    "nn.utils.spectral_norm(nn.Linear(4, 4))",
]
CONTAINERS = [
    "nn.ModuleList([nn.Linear(4, 4)])",
    "nn.ModuleDict({'a': nn.Linear(4, 4)})",
    "nn.ParameterList([torch.ones(2), 'text'])",
    "nn.ParameterDict({'a': torch.ones(2)})",
]
# What a module may be called with. The first that PyTorch accepts is taken.
CALLS = [
    *[f"[x{shape}] * {count}" for count in (1, 2, 3) for shape in [(4,) * n for n in (2, 3, 4, 5)]],
    "[labels(4, 4)]",
    "[x(4, 4), labels(4)]",
    "[x(4, 4), labels(4, 4)]",
    "[x(4, 4), x(4, 4), x(4)]",
    "[x(4, 4, 4), labels(4, 2), (4,) * 4, (2,) * 4]",
    *[f"[x{shape}, labels{shape}]" for shape in [(4,) * n for n in (3, 4, 5)]],
]
# These matter only with `output_size=`, or with a padding mask. PyTorch looks at them anyway.
READ_ONLY_WHEN_NEEDED = {"kernel_size", "mask_check", "use_nested_tensor"}


def sources():
    """One module of each class. Most are made from their signature."""
    found = list(WRITTEN_OUT)
    for name in dir(teachgrad.nn):
        kind = getattr(teachgrad.nn, name)
        if isinstance(kind, type) and issubclass(kind, teachgrad.nn.Module):
            is_covered = any(each.startswith(f"nn.{name}(") for each in WRITTEN_OUT + CONTAINERS)
            if not (is_covered or name.endswith("Base") or name in ("Module", "DataParallel")):
                found.append(name)
    return found


def build(engine, source):
    if source.isidentifier():
        parameters = inspect.signature(getattr(pytorch().nn, source)).parameters.values()
        plain_ones = [each for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
        needed = [each.name for each in plain_ones if each.default is each.empty]
        source = f"nn.{source}(*{[ARGUMENTS.get(name, 4) for name in needed]})"
    engine.manual_seed(0)
    return eval(source, namespace(engine))


def run(engine, module, call):
    engine.manual_seed(1)
    inputs = {
        "x": lambda *shape: engine.rand(shape),
        "labels": lambda *shape: engine.randint(1, 4, shape),
    }
    return plain(module(*eval(call, inputs)))


def call_for(source):
    for call in CALLS:
        try:
            run(pytorch(), build(pytorch(), source), call)
        except (RuntimeError, TypeError, ValueError, AssertionError, IndexError):
            continue
        return call
    raise AssertionError("add a way to call it to CALLS")


def moved(module, writer, reader):
    file = io.BytesIO()
    writer.save(module, file)
    return reader.load(io.BytesIO(file.getvalue()), weights_only=False)


def directions():
    return [(teachgrad, pytorch()), (pytorch(), teachgrad), (teachgrad, teachgrad)]


@pytest.mark.parametrize("source", sources())
def test_it_runs_on_the_other_engine(source):
    call = call_for(source)
    for writer, reader in directions():
        twin, native = moved(build(writer, source), writer, reader), build(reader, source)
        assert type(twin) is type(native)
        assert_same(run(reader, twin, call), run(reader, native, call))
        assert repr(twin) == repr(native)
        twin.load_state_dict(native.state_dict())
        with reader.no_grad():  # PyTorch then takes its fused kernels, which read more attributes
            assert_same(run(reader, twin.eval(), call), run(reader, native.eval(), call))


@pytest.mark.parametrize("source", CONTAINERS)
def test_containers_move(source):
    for writer, reader in directions():
        twin, native = moved(build(writer, source), writer, reader), build(reader, source)
        assert (repr(twin), len(twin)) == (repr(native), len(native))
        assert_same(plain(dict(twin.state_dict())), plain(dict(native.state_dict())))


def double_output(module, args, output):
    return output * 2


def note_loading(module, *rest):
    module.was_loaded = True


def test_hooks_and_their_handles_move():
    for writer, reader in directions():
        layer = writer.nn.Identity()
        layer.handles = [
            layer.register_forward_hook(double_output),
            layer.register_load_state_dict_pre_hook(note_loading),
        ]
        twin = moved(layer, writer, reader)
        twin.load_state_dict({})
        assert (twin(1), twin.was_loaded, hasattr(layer, "was_loaded")) == (2, True, False)
        for handle in twin.handles:
            handle.remove()
        assert twin(1) == 1 and not twin._load_state_dict_pre_hooks


@pytest.mark.parametrize("name", ["weight_norm", "spectral_norm"])
def test_a_computed_weight_can_be_removed_on_the_other_engine(name):
    for writer, reader in directions():
        twin = moved(build(writer, f"nn.utils.{name}(nn.Linear(4, 4))"), writer, reader)
        getattr(reader.nn.utils, f"remove_{name}")(twin)
        assert sorted(twin.state_dict()) == ["bias", "weight"] and not twin._forward_pre_hooks


def names_read(engine, source, call):
    """The public attributes and methods that a call looks up on the module."""
    module, names = build(engine, source), set()
    run(engine, module, call)  # a lazy one changes its class

    class Watched(type(module)):
        def __getattribute__(self, name):
            names.add(name)
            return super().__getattribute__(name)

    module.__class__ = Watched
    run(engine, module, call)
    return {name for name in names if not name.startswith("_")}


@pytest.mark.parametrize("source", sources())
def test_nothing_that_can_be_set_or_overridden_is_ignored(source):
    call = call_for(source)
    unread = names_read(pytorch(), source, call) - names_read(teachgrad, source, call)
    assert unread <= READ_ONLY_WHEN_NEEDED


def test_a_wrapper_does_not_take_on_the_extra_state_of_what_it_wraps():
    def program(torch):
        class Inner(torch.nn.Module):
            def get_extra_state(self):
                return 7

        class Wrapper(torch.nn.Module):
            def __getattr__(self, name):
                return getattr(self._modules["inner"], name)

        wrapper = Wrapper()
        wrapper._modules["inner"] = Inner()
        return dict(wrapper.state_dict())

    agree(program)


def test_sharing_memory_says_that_it_does_not():
    with pytest.warns(UserWarning, match="shares nothing"):
        teachgrad.nn.Linear(1, 1).share_memory()
