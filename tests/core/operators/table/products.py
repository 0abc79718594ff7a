"""Products of matrices and of tensors, and einsum."""

from tests.core.operators.cases import each

# The shapes for `@`. Which nodes it builds depends on them, on strides and on what is tracked.
PAIRS = (
    "(3)@(3) (2,3)@(3) (3)@(3,2) (2,3)@(3,4) (2,2,3)@(3) (2,2,3)@(3,4) (3)@(2,3,4) "
    "(2,3)@(2,3,4) (2,2,3)@(2,3,4) (1,2,3)@(2,3,4) (2,2,3)@(1,3,4) (1,2,3)@(1,3,4) "
    "(2,1,2,3)@(3,3,2) (2,2,2,3)@(3,2) (2,3)@(2,2,3,2) (2,0)@(0,3) (0,2,3)@(3,2) (0)@(0) "
    "(2,2,0)@(2,0,3) (1,1)@(1,1) (2,1,3)@(3,1) (2,3)@(0,3,2) (1,3)@(2,3,1)"
)


def operands(left, right):
    """Every pair of shapes, made by these two kinds of input. A vector cannot be `nc`."""
    pairs = [(left + a, right + b) for a, b in (pair.split("@") for pair in PAIRS.split())]
    return [" @ ".join(pair) for pair in pairs if all("," in x or "nc" not in x for x in pair)]


MATMUL = [
    *operands("f", "f"), *operands("f", "c"), *operands("c", "f"), *operands("nc", "c"),
    *operands("c", "nc"), *operands("nc", "nc"),
    "ints(2,3) @ ints(3,2)", "ints(2,2,3) @ ints(3)", "f32(2,3) @ f32(3)",
    "c(2,3).half() @ c(3,2).half()", "torch.matmul(input=f(2,3), other=f(3))",
    "f(3).expand(2,3) @ f(3,2)", "f(4,6)[::2, ::2] @ f(3,2)", "f(2,3).clone().__rmatmul__(f(2))",
    *each(
        "f(2,3)@f(2,3) f(2)@f(3) f(2,3)@f(2) f()@f(2) f(2,2,3)@f(3,3,2) f(2,2,3)@f(2,2) f(2)@2 "
        "f(2,3)@f32(3,2) ints(2)@c(2) bools(2,2)@bools(2,2) f(2,2,3)@f(2,2,2) f(2)@[1,2]",
        "! @@",
    ),
]  # fmt: skip

FIXED_RANKS = [
    "f(2,3).mm(f(3,4))", "torch.mm(nc(2,3), mat2=nc(3,4))", "! f(2,3).mm(f(3))", "! f(2,3).mm(2)",
    "f(2,2,3).bmm(nc(2,3,4))", "! f(1,2,3).bmm(f(2,3,4))", "! f(2,3).bmm(f(3,4))",
    "nc(2,3).mv(f(3))", "f(2,0).mv(f(0))", "! f(2,3).mv(f(3,1))", "! f(2,3).mv(f(2))",
    *each(
        "dot vdot", "f(3).@@(f(3))", "ints(3).@@(ints(3))", "! f(3).@@(f(2))", "! f(1,3).@@(f(3))",
    ),
    *each("outer ger", "f(2).@@(f(3))", "ints(2).@@(f32(3))", "! f(2,1).@@(f(3))"),
    *each(
        "addmm addmm_",
        "f(2,4).clone().@@(f(2,3), nc(3,4))", "c(2,4).@@(nc(2,3), f(3,4), beta=0.5, alpha=-2)",
        "torch.full((2,2), nan).double().@@(f(2,3), c(3,2), beta=0)",
        "f(2,2).clone().@@(f(2,0), f(0,2))",
        "ints(2,2).@@(ints(2,3), ints(3,2), alpha=2)", "f(2,2).clone().@@(f(2,3), f(3,2), alpha=0)",
        "! c(3,2).@@(c(2,3), c(3,2))", "! c(2,2).float().@@(c(2,3), c(3,2))",
    ),
    *each("f(4) f() f(2,1) c(1,4)", "torch.addmm(@@, f(2,3), f(3,4))"),
    "! c(2).addmm_(c(2,3), c(3,2))", "! c(1,2,2).addmm(c(2,3), c(3,2))",
    *each(
        "addmv addmv_",
        "f(2).clone().@@(f(2,3), f(3))", "f(2).clone().@@(nc(2,3), f(3), beta=2, alpha=0.5)",
        "! c(3).@@(c(2,3), c(3))",
    ),
    "f().addmv(f(2,3), f(3))", "f(4).baddbmm(f(2,2,3), f(2,3,4))",
    *each(
        "baddbmm baddbmm_",
        "f(2,2,4).clone().@@(f(2,2,3), nc(2,3,4))", "! c(2,2,2).@@(c(2,2,3), c(1,3,2))",
        "f(2,2,2).clone().@@(f(2,2,3), c(2,3,2), beta=0, alpha=3)",
    ),
]  # fmt: skip

ANY_RANK = [
    *each(
        "f(2,3,4),f(3,4,2) f(2,3),f(3,2),1 f(2),f(3),dims=0 f(2,3),f(2,3) f(3),f(3),1 "
        "f(2,3,4),f(4,2),([0,-1],[1,0]) f(2,1),f(3,2),1 f(2,3),f(1,2),1 f(2,3),f(3,2),lit(1) "
        "f(2,3),f(3,2),lit([[1],[0]]) nc(2,3),f(2,3)",
        "torch.tensordot(@@)",
    ),
    *each("f(2,3),f(2,3),1 f(2),f(2),-1 f(2),f(2),2 f(2),f32(2),1", "! torch.tensordot(@@)"),
    "f(3).inner(f(3))", "f(2,3).inner(f(4,3))", "f().inner(f(2))", "! f(2).inner(f(3))",
    "f(2,2).kron(f(2,3))", "f(2).kron(f(2,1,2))", "f().kron(f())", "ints(2).kron(f(2))",
    "f(3).cross(f(3))", "f(2,3).cross(f(1,3), dim=-1)", "f(3,3).cross(nc(3,3))",
    "! f(2).cross(f(2))",
]  # fmt: skip

EINSUM = [
    *each(
        "'ij,jk->ik',f(2,3),f(3,4) 'ij,jk',f(2,3),nc(3,4) 'ij,kj->ki',f(2,3),f(4,3) "
        "'bij,bjk->bik',f(2,2,3),f(2,3,4) 'bhqd,bhkd->bhqk',f(2,2,3,2),f(2,2,4,2) "
        "'bqhd,bkhd->bhqk',f(2,3,2,2),f(2,4,2,2) 'i,i',f(3),f(3) 'i,j',f(2),f(3) "
        "'ij,j',f(2,3),f(3) 'i,ij',f(2),f(2,3) 'ij,ij->',f(2,3),f(2,3) 'bi,bi->b',f(2,3),c(2,3) "
        "'ij->ji',f(2,3) 'ji',f(2,3) 'ij',f(2,3) 'ij->',f(2,3) 'ij->j',f(2,3) 'ii',f(3,3) "
        "'ii->i',f(3,3) 'iji->j',f(2,3,2) 'iii',f(2,2,2) '...ii->...i',f(2,3,3) '',f() "
        "'...ij,...jk',f(2,1,2,3),f(3,3,2) '...i,i->...',f(2,2,3),f(3) 'i...->...',f(2,3,2) "
        "'...i->i',f(2,3) 'a...b,b->a',f(2,2,3),f(3) ',i',f(),f(2) 'ij,kl->ik',f(2,3),f(2,2) "
        "'ij,jk',f(2,1),f(3,2) 'ij,jk',f(2,1),f(1,2) 'ij,jk',f(1,3),f(3,1) 'ij,jk',f(2,0),f(0,2) "
        "'bij,bjk->bik',f(1,2,3),f(2,3,2) 'Aa,aB',f(2,3),f(3,2) 'ij,jk',[f(2,3),f(3,2)] "
        "'ij,jk,kl',f(2,3),f(3,2),f(2,4) 'bn,anm,bm->ba',f(2,3),f(2,3,4),f(2,4) "
        "'i,i->i',f(3),f(3) "
        "'i,j,k->',f(2),f(3),f(2) 'i,i,i',f(2),f(2),f(2) 'ij,jk',ints(2,3),ints(3,2) "
        "'i,j',ints(2),f(2) 'abc,cba->',f(2,3,2),f(2,3,2) 'ijk,kjl->li',f(2,3,2),f(2,3,4) "
        "f(2,3),[0,1],f(3,2),[1,2] f(2,3),[...,0],[0,...]",
        "torch.einsum(@@)",
    ),
    "torch.einsum('b i, b j -> b i j', f(2,3), f(2,2))",
    *each(
        "'ij',f(2) 'i',f(2,2) 'i,i',f(2) 'i',f(2),f(2) 'i,i',f(2),f(3) 'ii',f(2,3) 'i->j',f(2) "
        "'i->ii',f(2) 'i1',f(2,2) '..i',f(2) '...i...',f(2) 'i' 'i,i',f(2),f32(2) 'i',2.0 "
        "f(2),[52] 'i->i->i',f(2)",
        "! torch.einsum(@@)",
    ),
]  # fmt: skip

CASES = MATMUL + FIXED_RANKS + ANY_RANK + EINSUM
