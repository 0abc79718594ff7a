"""Brackets, for reading and for writing, and masks."""

from tests.core.operators.cases import each

# Each of these is a key for a tensor of shape (3, 4).
VIEW_KEYS = (
    "1 -1,2 : ... :,: ...,: :,... () 1: :3 0:3 :9 :3, :,:4 :,:9 0:,: -9:, :,::2 ...,0 None "
    "None,:,1 ...,None 1,...,2 2:1 1:2,1:3 -2:,:-1 lit(1) np.int64(1),lit(-1) lit(1):lit(3) 5:"
)
COPY_KEYS = (
    "[2,0] [0,2],[1,3] :,[3,0] 1:,[3,0] 1,[0,2] [2,1],1 ...,[1] None,[1,0] [1,0],None [] :,[] "
    "lit([[0],[2]]),lit([1,3]) lit([2,-3]).int() np.array([2,1]) range(2) (0,2), bools(3) "
    "bools(3,4) :,bools(4) bools(3),1 bools(3),[0,3] [True,False,True] np.array([True,False,True]) "
    "np.array([1.0]) True False 0,True lit(True) lit(False) [[0,1],[1,2]] [lit(0),lit(1)] "
    "...,bools(3,4) bools(3),... c(3,4)>9 lit([1]) lit(1),lit([0,2]) torch.Size([1,2])"
)
REPEATING_KEYS = "[0,0,2] [0,2,0],[1,3,1] :,labels(4,2,3) labels(3,2,1),labels(4,3) [[0,0],[1,1]],"
BAD_KEYS = (
    "3 -4 0,4 0,0,0 [3] [-4] :,[4] ::-1 ::0 bools(4) :,bools(3) bools(3,4),0 [0,1],[0,1,2] 1.0 "
    "c(2) c() 1.0: {0} lit([1]).short() :,:,: [0],[0],[0]"
)

READING = [
    *each(f"{VIEW_KEYS} {COPY_KEYS} {REPEATING_KEYS}", "f(3,4)[@@]", "nc(3,4)[@@]"),
    *each(BAD_KEYS, "! f(3,4)[@@]"),
    *each(
        "[0,1],:,[1,1] :,[0,1],[1,1] [1],...,[0,3] 0,:,[1,2] :,bools(3,4) bools(2),:,[1] "
        "bools(2,3),1: [[0],[1]],None,[1,2] ...,1,:,...",
        "f(2,3,4)[@@]",
    ),
    *each("None ... () True False lit(True) None,...,None", "f()[@@]"),
    *each("0 : [0] lit([0])", "! f()[@@]"),
    *each(": 1: [] bools(0) :,0 :,[1] labels(1,0)", "f(0,2)[@@]"),
    "! f(0,2)[0]", "! f(0,2)[[0]]", "ints(4)[[1,1]]", "bools(2,2)[[1]]", "f32(4)[[1,1]]",
    "f(3).expand(2,3)[[1,0]]", "f(5)[[1.0, 2.0]]", "f(2,3)[1][2]", "reversed(f(3,2))",
    "f(3,4)[bools(3).byte()]",
]  # fmt: skip

WRITING = [
    *each(
        f"{VIEW_KEYS} {COPY_KEYS}",
        "put(f(3,4), S[@@], 0.5)", "put(f(3,4), S[@@], f())", "put(c(3,4), S[@@], f(1))",
    ),
    *each(BAD_KEYS, "! put(f(3,4), S[@@], 0.5)"),
    *each(
        "1,f(4) 1,f(1,1,4) S[:,1:3],f(3,1) S[:],f(3,4) S[...],f(4) S[[2,0]],f(4) S[[2,0]],f(2,4) "
        "S[[2,0]],f(1,2,1) S[[0,2],[1,3]],f(2) bools(3,4),f(6) bools(3),f(4) S[:,[0,2]],f(3,1) "
        "0,f32(4) 0,ints(4) bools(3,4),f32() 0,True 0,np.int8(2) S[[0]],2 "
        "S[1,1],f(1) S[1,1],f(1,1) None,f(3,4) True,f(4) S[[1,1]],0.0",
        "put(nc(3,4), @@)",
    ),
    *each(
        "0,f(3) 0,f(2,4) S[[0,1]],f(3) bools(3,4),f(5) 0,[1,2,3,4] 0,None 0,'a' 0,np.ones(4) "
        "S[[0]],f32(4) S[[0]],ints(4) bools(3,4),f32(6) S[[0]],ints() 0,np.float32(2)",
        "! put(f(3,4), @@)",
    ),
    "put(f32(3), 0, f())", "put(ints(3), 0, 2.7)", "put(ints(3), S[[0]], -2.7)",
    "put(bools(3), S[:], 2)", "put(ints(3), S[:2], c(2))", "put(f(), ..., 1.0)",
    "put(f(), (), f())",
    "put(ints(3).byte(), 0, -1)", "put(c(3).float(), 0, inf)",
    "! put(ints(3).byte(), 0, 256)", "! put(ints(3), 0, nan)", "! put(f(), 0, 1.0)",
    "put(c(3).half(), 0, 1e9)", "! put(ints(3).int(), 0, 2**40)",
    *each("0 [0] bools(3) S[:]", "! f(3).__setitem__(@@, 1.0)"),
    "! c(1).expand(3).__setitem__(S[:], c(3))", "! c(3).__delitem__(0)",
    *each(
        "index_put index_put_",
        "f(3,4).clone().@@((lit([2,0]),), f(4))", "c(3,4).@@([lit([0,2]), lit([1,1])], f(2))",
        "f(3,4).clone().@@((lit([0,0,2]),), f(3,1), accumulate=True)",
        "nc(3,4).clone().@@((lit([0,0]), lit([-1,3])), f(), True)",
        "f(3,4).clone().@@((bools(3,4),), f())", "f(3).clone().@@((bools(3),), f(2), True)",
        "bools(3).@@((lit([0,0]),), lit(True), True)", "f(3).clone().@@((lit(1),), f())",
        "f(2,3).clone().@@((lit(1),), f(3), True)", "f(3).clone().@@((labels(1,0),), f(), True)",
        "! c(3).@@((lit([3]),), c())", "! c(3).@@((lit([0]),), 1.0)", "! c(3).@@(lit([0]), c())",
        "! c(3).@@((lit([0]),), ints(1))", "! c(3).@@((lit([0,1]),), c(3), True)",
        "! c(3).@@((), c())",
    ),
]  # fmt: skip

MASKS = [
    *each(
        "masked_select",
        "f(2,3).@@(bools(2,3))", "nc(2,3).@@(bools(3))", "f(3).@@(bools(2,3))", "f().@@(lit(True))",
        "f(3).@@(c(3) > 9)", "torch.@@(ints(4), bools(4))", "! f(3).@@(ints(3))",
        "! f(3).@@(bools(2))", "! f(3).@@(True)",
    ),
    *each(
        "masked_scatter masked_scatter_",
        "f(2,3).clone().@@(bools(2,3), f(3))", "nc(2,3).clone().@@(bools(3), nc(3,2))",
        "c(2,3).@@(bools(2,1), f(2,2))", "f().clone().@@(lit(True), f())",
        "! c(2,3).@@(bools(2,3), c(2))", "! c(3).@@(bools(3), ints(3))", "! c(3).@@(ints(3), c(3))",
    ),
    "f(3).masked_scatter(bools(2,3), f(4))", "! c(3).masked_scatter_(bools(2,3), c(4))",
    *each(
        "ties(2,3) bools(4) lit(1) lit(0) c(0,2) ties(2,3).t() lit([nan,0.0])",
        "~ @@.nonzero()", "~ torch.nonzero(@@, as_tuple=True)", "~ torch.argwhere(@@)",
    ),
]  # fmt: skip

CASES = READING + WRITING + MASKS
