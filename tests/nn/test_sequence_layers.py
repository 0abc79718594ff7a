"""Recurrent layers, attention and transformers in use."""

import copy

import pytest

import teachgrad
from teachgrad import nn
from teachgrad.nn import functional as F
from teachgrad.nn.attention import SDPBackend, sdpa_kernel
from tests.oracle import agree, graph_of


def train(torch, model, loss):
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(3):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
    return dict(model.state_dict())


@pytest.mark.pytorch
@pytest.mark.parametrize("kind", ["RNN", "GRU", "LSTM"])
@pytest.mark.parametrize("packed", [False, True])
def test_a_recurrent_layer_trains_like_pytorchs(kind, packed):
    def program(torch):
        utils = torch.nn.utils.rnn
        settings = {"batch_first": True, "dropout": 0.3, "bidirectional": True}
        layer, input = getattr(torch.nn, kind)(3, 5, 2, **settings), torch.randn(4, 6, 3)
        layer.flatten_parameters()

        def loss():
            if not packed:
                return layer(input)[0][:, -1].square().sum()
            output, _ = layer(utils.pack_padded_sequence(input, [2, 6, 2, 4], True, False))
            return utils.pad_packed_sequence(output, batch_first=True)[0].square().sum()

        return train(torch, layer, loss)

    agree(program, 1e-3)


@pytest.mark.pytorch
@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("dropout", [0.0, 0.2])
def test_a_transformer_trains_like_pytorchs(batch_first, dropout):
    def program(torch):
        model = torch.nn.Transformer(8, 2, 2, 2, 16, dropout, batch_first=batch_first)
        source, target, wanted = torch.randn(3, 4, 4, 8)
        masks = {
            "tgt_mask": model.generate_square_subsequent_mask(4),
            "src_key_padding_mask": torch.ones(4, 4).triu(2).bool(),
        }
        return train(torch, model, lambda: (model(source, target, **masks) * wanted).mean())

    agree(program, 1e-3)


@pytest.mark.pytorch
@pytest.mark.parametrize("padded", [[0, 0, 1], [0, 1, 0]], ids=["at the end", "inside"])
@pytest.mark.parametrize("nested", [True, False])
def test_inference_leaves_what_pytorch_leaves_at_padded_positions(padded, nested):
    def program(torch):
        layer = torch.nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
        encoder = torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=nested).eval()
        with torch.no_grad():
            return encoder(torch.randn(2, 3, 4), None, torch.tensor([padded, [0, 0, 0]]).bool())

    agree(program, 1e-3)


@pytest.mark.pytorch
def test_hooks_inside_a_transformer_see_pytorchs_calls():
    def program(torch):
        model, seen = torch.nn.Transformer(4, 2, 1, 1, 8), []
        for name, module in model.named_modules():

            def note(module, args, kwargs, name=name):
                seen.append([name, len(args), dict(sorted(kwargs.items()))])

            module.register_forward_pre_hook(note, with_kwargs=True)
        padding = torch.tensor([[False, False, True]])
        mask = model.generate_square_subsequent_mask(3)
        model(*torch.randn(2, 3, 1, 4), tgt_mask=mask, src_key_padding_mask=padding)
        return seen

    agree(program)


@pytest.mark.pytorch
@pytest.mark.parametrize("kind", ["RNN", "GRU", "LSTM"])
def test_the_steps_are_differentiated_in_pytorchs_order(kind):
    def program(torch):
        layer = getattr(torch.nn, kind)(2, 3, 2, bidirectional=True).double()
        output, _ = layer(torch.randn(3, 2, 2, dtype=torch.float64))
        nodes, order = [output.grad_fn], []
        for node in nodes:
            node.register_prehook(lambda grads, node=node: order.append(nodes.index(node)))
            for target, _ in node.next_functions:
                if target is not None and target not in nodes:
                    nodes.append(target)
        output.sum().backward()
        return order

    agree(program)


@pytest.mark.pytorch
def test_the_plain_backend_gives_attention_a_second_derivative():
    def program(torch):
        x = torch.randn(1, 2, 3, 4, dtype=torch.float64, requires_grad=True)
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            output = torch.nn.functional.scaled_dot_product_attention(x, x, x)
        (slope,) = torch.autograd.grad(output.sum(), x, create_graph=True)
        return graph_of(output), torch.autograd.grad(slope.square().sum(), x)

    agree(program)


def test_fused_attention_refuses_a_second_derivative_and_says_how_to_get_one():
    x = teachgrad.ones(1, 2, 3, 4, requires_grad=True)
    output = F.scaled_dot_product_attention(x, x, x)
    (slope,) = teachgrad.autograd.grad(output.sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match=r"(?s)is not implemented.*sdpa_kernel"):
        slope.sum().backward()


@pytest.mark.parametrize("heads", [4, 2, 1])
@pytest.mark.parametrize("masking", ["none", "causal", "a row hidden"])
def test_fused_attention_equals_its_parts(heads, masking):
    teachgrad.manual_seed(0)
    shapes = (2, 4, 3, 5), (2, heads, 6, 5), (2, heads, 6, 5)
    inputs = [teachgrad.randn(shape).requires_grad_() for shape in shapes]
    mask = teachgrad.ones(3, 6).tril(-1).bool() if masking == "a row hidden" else None
    seed, found = teachgrad.randn(shapes[0]), []
    for backend in SDPBackend.FLASH_ATTENTION, SDPBackend.MATH:
        with sdpa_kernel(backend):
            output = F.scaled_dot_product_attention(
                *inputs, mask, is_causal=masking == "causal", enable_gqa=True
            )
        found.append([output, *teachgrad.autograd.grad(output, inputs, seed)])
    assert all(a.allclose(b, atol=1e-5) for a, b in zip(*found, strict=True))


def test_no_backend_fits():
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION), pytest.raises(RuntimeError, match="No viable"):
        F.scaled_dot_product_attention(*teachgrad.ones(3, 2, 2))


def test_a_recurrent_layer_uses_a_weight_that_was_replaced():
    layer = copy.deepcopy(nn.RNN(2, 2, bias=False))
    layer.weight_ih_l0 = nn.Parameter(teachgrad.zeros(2, 2))
    assert layer.all_weights[0][0] is layer.weight_ih_l0
    assert layer(teachgrad.ones(1, 2))[0].tolist() == [[0, 0]]


def test_a_packed_sequence_converts_only_its_data():
    packed = nn.utils.rnn.pack_sequence([teachgrad.ones(1), teachgrad.ones(2)], False)
    converted = copy.deepcopy(packed).double()
    assert converted.data.dtype is teachgrad.float64
    assert [each.tolist() for each in converted[1:]] == [[2, 1], [1, 0], [1, 0]]
    assert packed.to("cpu") is packed


def test_dropout_in_a_single_recurrent_layer_warns():
    with pytest.warns(UserWarning, match="num_layers greater than 1"):
        nn.LSTM(2, 2, dropout=0.5)
