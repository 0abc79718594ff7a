"""Attention and transformers. The fused node has no second derivative, so its rows carry a `~`."""

from tests.core.operators.cases import each

ATTEND = "F.scaled_dot_product_attention"
CAUSAL = "nn.Transformer.generate_square_subsequent_mask(3, dtype=torch.float64)"
PADDING = "lit([[False, False, True], [False, False, False]])"
ENCODER_LAYER = "nn.TransformerEncoderLayer(4, 2, 3)"
SELF = "*[f(3, 2, 4)] * 3"

CASES = [
    *each(
        "None is_causal=True scale=0.3 scale=-2.0 c(3,5) bools(3,5) bools(3,1)",
        f"~ {ATTEND}(f(2, 2, 3, 4), f(2, 2, 5, 4), f(2, 2, 5, 4), @@)",
        f"{ATTEND}(f(2, 3, 4), f(2, 5, 4), f(2, 5, 2), @@)",
    ),
    *each(
        "f(3,5) bools(2,3,5) dropout_p=0.4",
        f"{ATTEND}(f(2, 2, 3, 4), f(2, 2, 5, 4), f(2, 2, 5, 4), @@)",
    ),
    f"~ {ATTEND}(f(2, 2, 3, 4), c(2, 2, 5, 4), f(2, 2, 5, 4), bools(2, 1, 1, 5))",
    f"~ {ATTEND}(*[f32(2, 3, 2, 4).transpose(1, 2)] * 3).transpose(1, 2).view(2, 3, 8)",
    f"~ {ATTEND}(f(1, 4, 3, 2), f(1, 2, 5, 2), f(1, 2, 5, 2), enable_gqa=True)",
    f"~ {ATTEND}(big(1, 1, 3, 2), f(1, 1, 3, 2), f(1, 1, 3, 2))",
    f"~ {ATTEND}(f(1, 1, 3, 2), f(1, 1, 3, 2), f(1, 1, 3, 2), c(3, 3), is_causal=True)",
    f"{ATTEND}(f(4, 3, 2), f(2, 5, 2), f(2, 5, 2), enable_gqa=True)",
    f"{ATTEND}(f(2, 2, 3, 4), f(1, 1, 5, 4), f(1, 1, 5, 4))",
    f"{ATTEND}(nc(1, 2, 3, 4), f(1, 2, 5, 4), f(1, 2, 5, 4))",
    f"{ATTEND}(f(3, 4), f(5, 4), f(5, 2))",
    f"{ATTEND}(c(2, 3, 4).half(), c(2, 5, 4).half(), c(2, 5, 4).half())",
    f"{ATTEND}(c(1, 2, 3, 4).half(), c(1, 2, 5, 4).half(), c(1, 2, 5, 4).half())",
    f"{ATTEND}(c(0, 2, 3, 4), c(0, 2, 5, 4), c(0, 2, 5, 4))",
    f"! {ATTEND}(f(4), f(4), f(4))",
    f"! {ATTEND}(f(3, 4), f32(5, 4), f(5, 2))",
    f"! {ATTEND}(f(3, 4), f(5, 3), f(5, 2))",
    f"! {ATTEND}(f(3, 4), f(5, 4), f(5, 2), ints(3, 5))",
    f"! {ATTEND}(f(3, 4), f(5, 4), f(5, 2), c(2, 3, 5))",
    f"! {ATTEND}(f(3, 4), f(5, 4), f(5, 2), c(3, 5), is_causal=True)",
    f"! {ATTEND}(f(1, 4, 3, 2), f(1, 2, 5, 2), f(1, 2, 5, 2))",
    f"! {ATTEND}(f(1, 4, 3, 2), f(1, 3, 5, 2), f(1, 3, 5, 2), enable_gqa=True)",
    *each(
        "bias=True bias=False dropout=0.3 add_bias_kv=True add_zero_attn=True batch_first=True",
        f"call(nn.MultiheadAttention(4, 2, @@), {SELF})",
        f"~ call(nn.MultiheadAttention(4, 2, @@), {SELF}, need_weights=False)",
        "call(nn.MultiheadAttention(4, 2, @@), f(2, 2, 4), *[f(2, 2, 4)] * 2)",
        "call(nn.MultiheadAttention(4, 2, @@), f(2, 4), f(3, 4), f(3, 4), c(3), True, f(2, 2, 3))",
    ),
    *[
        f"{mark}call(nn.MultiheadAttention(4, 2), {SELF}, {masks}, need_weights={not mark})"
        for mark in ("", "~ ")
        for masks in (
            PADDING,
            f"attn_mask={CAUSAL}, is_causal=True",
            f"{PADDING}, attn_mask={CAUSAL} < 0, is_causal=True",
            "attn_mask=c(4, 3, 3), average_attn_weights=False",
        )
    ],
    "call(nn.MultiheadAttention(4, 2, kdim=3, vdim=2), f(3, 2, 4), f(5, 2, 3), f(5, 2, 2))",
    "call(nn.MultiheadAttention(4, 1, batch_first=True), f(1, 3, 4), f(1, 2, 4), f(1, 2, 4))",
    *each(
        "attn_mask=c(2,3) attn_mask=c(2,3,3) attn_mask=c(2,2,3,3) attn_mask=ints(3,3) c(3,2) c(3) "
        "is_causal=True",
        f"! call(nn.MultiheadAttention(4, 2), {SELF}, @@)",
    ),
    "! call(nn.MultiheadAttention(4, 2), *[f(3, 2, 5)] * 3)",
    "! call(nn.MultiheadAttention(4, 2), f(3, 2, 4), f(3, 4), f(3, 4))",
    "! call(nn.MultiheadAttention(4, 2), f(3, 2, 4), f(3, 2, 4), f(2, 2, 4))",
    "! call(nn.MultiheadAttention(4, 2), f(3, 2, 4), f(3, 1, 4), f(3, 1, 4))",
    "! nn.MultiheadAttention(5, 2)",
    "! nn.MultiheadAttention(4, 0)",
    *each(
        "dropout=0.2 norm_first=True activation='gelu' activation=nn.Tanh() bias=False",
        f"call(nn.TransformerEncoderLayer(4, 2, 3, @@), f(3, 2, 4), {CAUSAL})",
        "call(nn.TransformerDecoderLayer(4, 2, 3, batch_first=True, @@), f(2, 3, 4), f(2, 2, 4))",
    ),
    f"~ call({ENCODER_LAYER}.eval(), f(3, 2, 4), None, {PADDING})",
    f"~ call(nn.TransformerEncoder({ENCODER_LAYER}, 2).eval(), f(3, 4), {CAUSAL})",
    f"call(nn.Transformer(4, 2, 1, 1, 3), f(3, 2, 4), f(3, 2, 4), None, {CAUSAL}, None, {PADDING})",
    "! call(nn.Transformer(4, 2, 1, 1, 3), f(3, 2, 4), f(3, 1, 4))",
    "! call(nn.Transformer(4, 2, 1, 1, 3), f(3, 2, 4), f(3, 2, 6))",
    "! nn.TransformerEncoderLayer(4, 2, activation='tanh')",
]
