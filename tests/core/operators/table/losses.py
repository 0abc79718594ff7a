"""Losses and distances."""

from tests.core.operators.cases import each


def reductions(*forms):
    return each("'mean' 'sum' 'none'", *forms)


REGRESSION = [
    *[
        case
        for form in each("mse_loss l1_loss smooth_l1_loss huber_loss", "F.@@")
        for case in reductions(
            form + "(f(2,3), f(2,3), reduction=@@)",
            form + "(nc(2,3), c(2,3), reduction=@@)",
            f"~ {form}(f(0), f(0), reduction=@@)",
        )
    ],
    *each(
        "mse_loss l1_loss smooth_l1_loss huber_loss",
        "F.@@(f(), f())",
        "F.@@(c(3), f(3))",
        "F.@@(f(3,1), f(3))",
        "F.@@(f32(3), f32(3))",
        "F.@@(f(3), ints(3))",
        "~ F.@@(ties(6), ties(6))",
        "~ F.@@(lit([nan, inf, 1.]), c(3), reduction='none')",
        "! F.@@(f(2), f(3))",
        "! F.@@(f(2), f(2), reduction='avg')",
    ),
    *each("mse_loss l1_loss smooth_l1_loss", "F.@@(f(3), c(3), size_average=False)"),
    *each("mse_loss l1_loss huber_loss", "F.@@(f(3), c(3), weight=pos(3))"),
    "F.mse_loss(f32(3), c(3))",
    "F.smooth_l1_loss(f(6), f(6), beta=0.5)",
    "F.smooth_l1_loss(f(6), f(6), beta=0)",
    "F.huber_loss(f(6), f(6), delta=0.6)",
    "! F.smooth_l1_loss(f(2), f(2), beta=-1)",
    "! F.huber_loss(f(2), f(2), delta=0)",
    "! F.mse_loss(ints(2), ints(2))",
    "! F.mse_loss(f(2), f(2), weight=c(3))",
    *each("MSELoss L1Loss SmoothL1Loss HuberLoss", "nn.@@(reduction='sum')(f(3), f(3))"),
    "nn.MSELoss(reduce=False)(f(3), c(3))",
    "! nn.MSELoss(f(3), c(3))",
]

BINARY = [
    *reductions(
        "F.binary_cross_entropy(prob(2,3), prob(2,3), reduction=@@)",
        "F.binary_cross_entropy(prob(2,3), prob(2,3), c(3).abs(), reduction=@@)",
        "F.binary_cross_entropy_with_logits(f(2,3), prob(2,3), reduction=@@)",
        "F.binary_cross_entropy_with_logits(nc(2,3), prob(2,3), c(3), reduction=@@)",
        "F.binary_cross_entropy_with_logits(f(2,3), prob(2,3), pos_weight=c(3), reduction=@@)",
    ),
    *each(
        "binary_cross_entropy binary_cross_entropy_with_logits",
        "F.@@(prob(), prob())",
        "F.@@(prob(4), bools(4).double())",
        "~ F.@@(prob(0), prob(0))",
        "! F.@@(prob(3,1), prob(3))",
        "! F.@@(prob(3), labels(2, 3))",
        "! F.@@(prob(3), prob(3), c(2))",
        "! F.@@(prob(3), prob(3), f(3))",
    ),
    "~ F.binary_cross_entropy(lit([0., 1., 0., 1.]), lit([0, 0, 1, 1]).double(), reduction='none')",
    "~ F.binary_cross_entropy_with_logits(big(4), prob(4), reduction='none')",
    "~ F.binary_cross_entropy_with_logits(big(4), prob(4), pos_weight=c(4))",
    "F.binary_cross_entropy_with_logits(f32(3), c(3))",
    "F.binary_cross_entropy_with_logits(f(3), c(3).float())",
    "! F.binary_cross_entropy(pos(3) + 1, prob(3))",
    "! F.binary_cross_entropy(prob(3), pos(3) + 1)",
    "! F.binary_cross_entropy(prob(3), prob(3).float())",
    "nn.BCELoss(c(3), reduction='sum')(prob(3), prob(3))",
    "call(nn.BCEWithLogitsLoss(c(3), pos_weight=c(1)), f(3), prob(3))",
]

CLASSES = [
    *[
        case
        for name in ("nll_loss", "cross_entropy")
        for case in reductions(
            f"F.{name}(f(5,3), labels(3, 5), reduction=@@)",
            f"F.{name}(nc(5,3), labels(3, 5), c(3).abs(), reduction=@@)",
            f"F.{name}(f(4,3), lit([0, 1, 2, 1]), c(3).abs(), ignore_index=1, reduction=@@)",
            f"F.{name}(f(3), labels(3), reduction=@@)",
            f"F.{name}(f(2,3,4), labels(3, 2, 4), reduction=@@)",
            f"F.{name}(f(2,3,2,2), labels(3, 2, 2, 2), c(3).abs(), ignore_index=0, reduction=@@)",
            f"~ F.{name}(f(0,3), labels(3, 0), reduction=@@)",
            f"~ F.{name}(f(2,3), lit([-100, -100]), reduction=@@)",
        )
    ],
    *each(
        "nll_loss cross_entropy",
        "F.@@(nc(2,3,4), labels(3, 4, 2).t())",
        "F.@@(f(2,3,1,2,2), labels(3, 2, 1, 2, 2), reduction='none')",
        "F.@@(f32(4,3), labels(3, 4).byte())",
        "F.@@(f(3), lit([1]))",
        "F.@@(f(3), lit([1]), c(3).abs(), reduction='none')",
        "~ F.@@(lit([[-inf, 0., 1.], [0., 1., -inf]]), lit([1, -100]))",
        "! F.@@(f(2,3), lit([0, 3]))",
        "! F.@@(f(2,3), lit([0, -1]))",
        "! F.@@(f(2,3), lit([0, 1, 2]))",
        "! F.@@(f(2,3), lit([[0], [1]]))",
        "! F.@@(f(2,3), c(2))",
        "! F.@@(f(2,3), labels(3, 2).int())",
        "! F.@@(f(2,3), labels(3))",
        "! F.@@(f(2,3), [0, 1])",
        "! F.@@(ints(2,3), labels(3, 2))",
        "! F.@@(f(2,3,4), labels(3, 2, 3))",
        "! F.@@(f(2,3,4), labels(3, 2))",
        "! F.@@(f(2,3), labels(3, 2), c(2))",
        "! F.@@(f(2,3), labels(3, 2), [1., 2., 3.])",
        "! F.@@(f(2,3), labels(3, 2), c(3).float())",
        "! F.@@(f(2,3), labels(3, 2), f(3))",
    ),
    *reductions(
        "F.cross_entropy(f(4,3), labels(3, 4), label_smoothing=0.2, reduction=@@)",
        "F.cross_entropy(f(3,3), lit([0, -100, 2]), c(3).abs(), None, -100, None, @@, 0.1)",
        "F.cross_entropy(f(2,3,2), labels(3, 2, 2), label_smoothing=0.2, reduction=@@)",
        "F.cross_entropy(f(4,3), prob(4,3), reduction=@@)",
        "F.cross_entropy(f(3), prob(3), reduction=@@)",
        "F.cross_entropy(f(2,3,2), prob(2,3,2), c(3), label_smoothing=0.1, reduction=@@)",
    ),
    "! F.cross_entropy(f(2,3), labels(3, 2), label_smoothing=1.5)",
    "! F.cross_entropy(f(2,3), labels(3, 2, 3))",
    "! F.cross_entropy(f(2,3), prob(2,3), ignore_index=0)",
    "call(nn.NLLLoss(c(3).abs(), ignore_index=2), f(3,3), lit([0, 1, 2]))",
    "call(nn.CrossEntropyLoss(label_smoothing=0.1, reduction='sum'), f(4,3), labels(3, 4))",
    *each(
        "'mean' 'sum' 'none' 'batchmean'",
        "F.kl_div(f(2,3), prob(2,3), reduction=@@)",
        "F.kl_div(f(2,3), f(3), reduction=@@, log_target=True)",
    ),
    "F.kl_div(f(3), lit([0, 1, 0]).double(), reduction='sum')",
    "nn.KLDivLoss(reduction='batchmean')(f(), prob())",
]

DISTANCES = [
    "F.normalize(f(2,3))",
    "F.normalize(nc(2,3,2), p=1, dim=(0, -1))",
    "~ F.normalize(lit([[0., 0.], [3., 4.]]))",
    "F.cosine_similarity(f(2,3), f(2,3))",
    "F.cosine_similarity(f(2,1,3), f(4,3), dim=-1)",
    "F.cosine_similarity(f(2,3), f(2,1))",
    "F.cosine_similarity(f(3), ints(3), 0)",
    "F.cosine_similarity(f32(3), f(3), 0)",
    "~ F.cosine_similarity(f(2,3), f(2,3), eps=1.5)",
    "~ F.cosine_similarity(lit([[0., 0.]]), f(1,2))",
    "! F.cosine_similarity(f(3), f(3))",
    "! F.cosine_similarity(ints(2,3), ints(2,3))",
    "nn.CosineSimilarity(0)(f(2,3), c(2,3))",
    "? F.pairwise_distance(f(2,3), f(3))",
    "? nn.PairwiseDistance(1, keepdim=True)(f(2,3), f(2,3))",
    *reductions(
        "F.margin_ranking_loss(f(6), f(6), ints(6).sign(), 0.3, reduction=@@)",
        "? F.triplet_margin_loss(f(4,3), f(4,3), f(4,3), swap=True, reduction=@@)",
        "F.cosine_embedding_loss(f(6,3), f(6,3), ints(6).sign(), -0.2, reduction=@@)",
    ),
    "nn.MarginRankingLoss(1)(f(4), f(4), ints(4).sign())",
    "? nn.TripletMarginLoss(0.5, p=1)(f(4,3), f(4,3), f(4,3))",
    "nn.CosineEmbeddingLoss()(f(3), f(3), lit(1))",
    "! F.margin_ranking_loss(f(3,1), f(3), c(3))",
    "! F.cosine_embedding_loss(f(2,3), f(2,3), c(2,1))",
]

CASES = REGRESSION + BINARY + CLASSES + DISTANCES
