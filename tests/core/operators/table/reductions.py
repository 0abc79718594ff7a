from tests.core.operators.cases import each

WITH_NAN = "lit([[1.0, nan, 3.0, 2.0], [4.0, -1.0, 0.5, 2.0], [nan, nan, nan, nan]])"
ZEROS = "lit([[2.0, 0.0, 3.0, 1.5], [0.0, 1.5, 0.0, 2.0]])"

CASES = [
    *each(
        "sum mean nansum nanmean prod max min amax amin argmax argmin var std median nanmedian "
        "all any",
        "torch.@@(f(2,3))", "f(2,3,4).@@(1)", "f(2,3,4).@@(dim=-1, keepdim=True)", "nc(3,4).@@(0)",
        "f32(5).@@(axis=0, keepdims=True)", "c().@@()", "c().@@(0)", "c(0,3).@@(1)",
        "! f(2,3).@@(2)", "! torch.@@([1.0])",
    ),
    *each(
        "sum mean nansum amax amin var std logsumexp all any count_nonzero",
        "f(2,3,4).@@((0,2))", "! f(2,3).@@((0,0))",
    ),
    *each("sum mean prod max min amax median", "f().@@()", "f().@@(0)", "f(1,3).@@(0)"),
    *each("sum mean prod var std all any norm median count_nonzero", "c(0,3).@@()"),
    *each("sum mean prod var all any logsumexp", "c(0,3).@@(0)"),
    *each("sum prod max min amax argmax median all", "ints(2,3).int().@@()", "ints(3,5).@@(1)"),
    *each("sum prod max min amin any", "bools(2,3).@@()", "bools(2,3).@@(1)"),
    *each("sum mean prod norm", "f32(3).@@(dtype=torch.float64)", "c(5).half().@@()"),
    *each("mean var std norm", "! ints(3).@@()"),
    *each("nansum nanmean", f"~ {WITH_NAN}[:2].@@(1)"),
    "f(2,3).sum_to_size(1,3)",
    "ints(3).byte().all()",
    "ties(2,3).any(())",
    # Extremes
    *each(
        "max min amax amin argmax argmin",
        "~ ties(8).@@()", "~ ties(3,6).@@(1)", f"~ {WITH_NAN}.@@()", f"~ {WITH_NAN}.@@(1)",
        "! f(0).@@()", "! f(0,3).@@(0)",
    ),
    *each("max min", "f(3).@@(f(2,3))", "f(3).@@(other=f(3))", "! f(2,3).@@((0,1))",
          "! f(2).@@(0.0)"),
    "f(2,3).argmax(keepdim=True)",
    "! bools(3).argmax()",
    "f(2,3).aminmax()",
    "torch.aminmax(f(2,3), dim=1, keepdim=True).max",
    # Spreads and norms
    *each(
        "var std var_mean std_mean",
        "torch.@@(f(3,4), False)", "torch.@@(f(3,4), 1, False, True)",
        "torch.@@(f(5), correction=2)",
        "torch.@@(f(2,3,4), (0,2), keepdim=True)", "torch.@@(f(3,4), unbiased=True, dim=0)",
        "torch.@@(c(1))", "~ torch.@@(lit([2.0, 2.0]))", "! torch.@@(f(2,3), 0, 1)",
    ),
    *each("var_mean std_mean", "torch.@@(f(3,4), 1)[0]", "torch.@@(f(3,4), 1)[1]"),
    *each(
        "0 1 2 3 1.5 0.5 -1 inf -inf",
        "f(2,3).norm(@@)", "torch.linalg.vector_norm(f(2,3,2), @@, (0,2))", "f(2,3).dist(f(3), @@)",
        "torch.linalg.norm(f(2,3), @@, -1, True)", "~ ties(6).norm(@@)",
    ),
    *each("1 2 3 1.5", "~ lit([0.0, 0.0]).norm(@@)"),
    *each(
        "None 'fro' 1 -1 inf -inf",
        "torch.linalg.norm(f(3,4), @@)", "torch.linalg.norm(f(2,3,4), @@, (2,0), keepdim=True)",
    ),
    *each(
        "2 -2 'nuc'",
        "? torch.linalg.matrix_norm(f(3,4), @@)", "? torch.linalg.norm(f(4,2,3), @@, (0,2), True)",
    ),
    "? f(3,3).norm('nuc')",
    "f(2,3,2).norm()",
    "f().norm()",
    "f32(3).dist(f())",
    "! f(0).norm(inf)",
    "! f(3).norm(dtype=torch.float32)",
    *each("f(2,2,2),2 f(2,2),3 f(3),'fro'", "! torch.linalg.norm(@@)"),
    "? torch.cdist(f(2,3,4), f(5,4))",
    "! torch.cdist(f(3,4), f(3,2))",
    *each(
        "linear lower higher nearest midpoint",
        "? f(3,4).quantile(0.3, interpolation='@@')",
        "? f(2,5,3).quantile(torch.tensor([0.1, 0.7]).double(), 1, True, interpolation='@@')",
    ),
    f"{WITH_NAN}.detach().quantile(0.5, 1)",
    "! f(3).quantile(1.5)",
    # Softmax
    *each(
        "softmax log_softmax logsumexp",
        "torch.@@(f(2,3), 1)", "nc(2,3,2).@@(dim=-2)", "big(2,4).@@(-1)", "f().@@(0)",
        "f(0,3).@@(1)", "~ lit([0.5, -inf, 1.0]).@@(0)", "! f(2).@@(1)",
    ),
    *each("softmax log_softmax", "f32(3).@@(0, dtype=torch.float64)", "! ints(3).@@(0)"),
    # Running totals
    *each(
        "cumsum cumprod cummax cummin logcumsumexp",
        "torch.@@(f(2,7), 1)", "nc(5,2).@@(-2)", "f().@@(0)", "f(1,3).@@(0)", "c(0,3).@@(0)",
        "! f(2).@@(1)",
    ),
    *each(
        "cumsum cumprod",
        "ints(4).int().@@(0)", "bools(4).@@(0)", "f32(4).@@(0, dtype=torch.float64)",
        "f(4).clone().@@_(0)",
    ),
    *each("prod cumprod", f"{ZEROS}.@@(1)"),
    f"{ZEROS}[0].prod()",
    *each("cummax cummin", "~ ties(2,9).@@(1)", f"{WITH_NAN}.detach().@@(1)"),
    "big(6).logcumsumexp(0)",
    *each("f(2,4) f(4,2),2,0 bools(5) f(3),prepend=f(2)", "torch.diff(@@)"),
    # Sorting and counting
    *each(
        "sort argsort",
        "torch.@@(f(2,4))", "nc(3,4).@@(dim=0, descending=True)", "f().@@()", "c(0,3).@@(0)",
        "~ ties(2,30).@@(stable=True)", "~ ties(2,30).@@(stable=True, descending=True)",
        "bools(5).@@()", f"{WITH_NAN}.detach().@@(descending=True)",
    ),
    "f(3,2).msort()",
    "nc(3,4).sort().values.stride()",
    *each(
        "topk kthvalue",
        "torch.@@(f(2,5), 2)", "f(4,3).@@(2, 0, False)", "f().@@(1)",
        "! f(2).@@(3)", "! f(2).@@(-1)",
    ),
    "f(3).topk(0)",
    f"{WITH_NAN}[0].detach().topk(2)",
    *each("median nanmedian", "~ ties(3,8).@@(1)", "~ ties(8).@@()", f"~ {WITH_NAN}.@@()",
          f"~ {WITH_NAN}[:2].@@(1)", "! f(0).@@(0)"),
    "f(2,4).mode()",
    "ints(3,12).mode(1, True)",
    *each(
        "unique unique_consecutive",
        "ints(9).@@()", "labels(2,3,4).@@(return_inverse=True, return_counts=True)",
        "labels(2,2,9).@@(dim=1, return_inverse=True, return_counts=True)",
        "ints(0).@@(return_counts=True)", "ints().@@(return_inverse=True)", "bools(5).@@()",
        f"{WITH_NAN}.detach().@@(return_counts=True)", "! f(3).@@().sum().backward()",
        "~ f(3).@@()", "~ f(3,2).@@(dim=0)",
    ),
    *each("labels(4,9) labels(3,5),minlength=6 labels(3,5),c(5) labels(3,5),c(5).float() ints(0)",
          "torch.bincount(@@)"),
    *each("lit([-1]) labels(2,2,2) c(2)", "! @@.bincount()"),
    *each("c(30),5 c(30),4,-1,1 c(1),3", "torch.histc(@@)"),
]  # fmt: skip
