from tests.core.operators.cases import each

SOME = "(f(2, 3), nc(2, 3), f(), torch.zeros(0, 2), bools(4)[1::2], c(3).expand(2, 3))"

CASES = [
    *each(
        "size dim ndimension numel nelement stride storage_offset element_size get_device tolist "
        "is_contiguous is_floating_point is_complex is_signed is_inference is_pinned _is_view",
        f"[x.@@() for x in {SOME}]",
    ),
    *each(
        "itemsize nbytes layout is_cpu is_cuda is_xpu is_sparse is_meta volatile device",
        f"[x.@@ for x in {SOME}]",
    ),
    *each("size stride", "[c(2, 3).@@(-1), c(2, 3).@@(dim=0)]", "! c(2).@@(1)", "! c().@@(0)"),
    "[c(2, 1, 3).stride(), c(3)[None].stride(), c(3)[:, None].stride(), c(2, 3)[:1].stride()]",
    "[c(2, 1, 2, 2).is_contiguous(memory_format=torch.channels_last), c(0, 2).t().is_contiguous()]",
    "[c(2).is_same_size(ints(2)), c(2).is_set_to(c(2)), (x := c(2)).is_set_to(x.detach())]",
    "[f(1, 1).item(), ints().item(), bools(1).item(), torch.is_nonzero(c(1))]",
    *each("bool int float", "[@@(f(1, 1)), @@(ints()), @@(bools(1))]", "! @@(c(2))", "! @@(c(0))"),
    "! c(2).item()",
    "! int(lit([nan]))",
    "[range(9)[lit(2)], range(9)[lit([3])], len(c(3, 0))]",
    "! range(9)[c()]",
    *each("len list", "! @@(c())"),
    "list(f(2, 3))",
    "[2 in lit([1, 2]), 2.5 in lit([1, 2]), lit([1, 9]) in lit([[1, 2]])]",
    "! 'a' in c(2)",
    "[c(2).numpy().tolist(), f(2).numpy(force=True).tolist()]",
    "np.asarray(ints(2), float).tolist()",
    "! f(2).numpy()",
    "! np.array(f(2))",
    "[np.exp(c(2)), np.isnan(c(2)), np.float64(2) * f(2), np.int64(1) - f(2), np.exp(c())]",
    "[np.array([c(), c()]).tolist(), np.array([c(2), c(2)]).tolist()]",
    "np.stack([ints(2)]).tolist()",
    "np.from_dlpack(ints(2)).tolist()",
    "[format(f(), '.2f'), f'{ints():03d}', f'{ints(2)}', f'{nn.Parameter(lit(1.0))}']",
    "! format(c(1), '.2f')",
    "[torch.typename(x) for x in (c(1), 3, nn.Linear(1, 1), nn.Linear, len)]",
    *each("float16 float32 float64", "[repr(i := torch.finfo(torch.@@)), i.eps, i.min, i.bits]"),
    *each("uint8 int8 int32 int64", "[repr(i := torch.iinfo(torch.@@)), i.min, i.max, i.bits]"),
    "! torch.finfo(torch.int64)",
    "! torch.iinfo(torch.float32)",
    "[repr(size) for size in (c(2).shape * 2, (1,) + c(2).shape, torch.Size(np.array([2, 3])))]",
    "! torch.numel([1])",
    "[torch.e, torch.pi, torch.inf, torch.newaxis, torch.long, torch.half.itemsize]",
    "[torch.__version__ >= '2.4', torch.__version__ < (2, 100), torch.__version__ > '10']",
]
