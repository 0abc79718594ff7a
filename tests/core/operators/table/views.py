"""Reshaping, slicing, splitting and joining."""

from tests.core.operators.cases import each

RESHAPING = [
    *each(
        "view reshape",
        "f(2,3).@@(3,2)", "f(2,3,2).@@((2,-1))", "f(1).@@(())", "f().@@(1,1)", "f().@@(-1)",
        "f(0,3).@@(3,0)", "f(0,3).@@(-1)", "f(2,3).@@(torch.Size([6]))", "f(2,3).@@(2,3)",
        "nc(2,3).@@(2,1,3)", "nc(2,3).@@(2,3)", "nc(4,2,3).@@(2,2,2,3)", "f(4,6)[:, :4].@@(4,2,2)",
        "f(3).expand(4,3).@@(2,2,3)", "f(4,3)[::2].@@(1,2,3)", "ints(2,3).@@(np.int64(3), -1)",
        "f(2,3).@@(lit(3), 2)", "f(6,2)[:, 0].@@(2,3)",
        "! f(4).@@(3)", "! f(4).@@(-1,-1)", "! f(4).@@(-2,-2)", "! f(0,3).@@(-1,0)",
        "! f(4).@@(2.0,2)", "! f(4).@@()", "! f(5).@@(2,-1)",
    ),
    "nc(2,3).reshape(6)", "f(3).expand(2,3).reshape(6)", "torch.reshape(f(2,3), (3,2))",
    "torch.reshape(input=f(2,3), shape=[6])", "f(2,3).view(size=(3,2))", "! nc(2,3).view(6)",
    "c(2,3).view(torch.int64)", "ints(2,2).view(torch.int32)", "! c(2,3).t().view(torch.int32)",
    *each("view_as reshape_as", "f(2,3).@@(c(6))", "! f(2,3).@@(c(5))", "! f(2,3).@@((6,))"),
    *each(
        "flatten",
        "f(2,3,2).@@()", "f(2,3,2).@@(1)", "nc(2,3,2).@@(0,-2)", "nc(2,3,2).@@(start_dim=1)",
        "f().@@()", "f(3).@@()", "f(2,3).@@(1,1)", "f(2,0,3).@@(1)", "! f(2,3).@@(1,0)",
        "! f(2,3).@@(2)", "! torch.@@([1,2])",
    ),
    "f(2,3).ravel()", "nc(2,3).ravel()", "f().ravel()", "f(3).ravel()",
    *each(
        "unflatten",
        "f(2,6).@@(1,(2,3))", "f(2,6).@@(-1,(-1,2))", "nc(4,2).@@(0,[2,2])", "f(0,2).@@(0,(0,3))",
        "! f(2,6).@@(1,(4,2))", "! f(2,6).@@(1,())", "! f().@@(0,(1,))", "! f(2,6).@@(2,(2,3))",
    ),
]  # fmt: skip

DIMENSIONS = [
    *each(
        "squeeze squeeze_",
        "f(1,3,1).clone().@@()", "f(1,3,1).clone().@@(-1)", "f(2,3).clone().@@(0)",
        "f(1,3,1).clone().@@((0,2))", "f(1,3,1).clone().@@(dim=[1,2])",
        "f(1,1).clone().@@(axis=1)", "f().clone().@@()",
        "f().clone().@@(0)", "f(1,1).clone().@@(0,1)", "f(1,2).clone().@@(())",
        "! f(2).clone().@@(1)", "! f(1,1).clone().@@((0,0))",
    ),
    *each(
        "unsqueeze unsqueeze_",
        "f(2,3).clone().@@(1)", "nc(2,3).clone().@@(-1)", "f().clone().@@(0)", "c(0,2).@@(0)",
        "! f(2).clone().@@(2)", "! f(2).clone().@@(0.0)",
    ),
    *each(
        "transpose transpose_ swapaxes swapaxes_ swapdims swapdims_",
        "f(2,3,4).clone().@@(0,-1)", "f(2,3).clone().@@(1,1)", "f().clone().@@(0,-1)",
        "! c(2,3).@@(0,2)",
    ),
    *each(
        "t t_", "f(2,3).clone().@@()", "f(3).clone().@@()", "f().clone().@@()", "! c(2,2,2).@@()",
    ),
    *each("t_() squeeze_() unsqueeze_(0)", "! f(1,3).@@", "f(2,1,3).clone()[0].@@"),
    *each("T mT H mH adjoint()", "f(2,3).@@", "f().@@"),
    *each("T mT mH", "f(2,3,4).@@"),
    "f(3).T", "! f(3).mT", "! f(3).H", "! f(2,3,4).H",
    *each(
        "permute",
        "f(2,3,4).@@(2,0,1)", "f(2,3,4).@@((-1,1,0))", "torch.@@(f(2,3), dims=[1,0])", "f().@@(())",
        "! f(2,3).@@(0,0)", "! f(2,3).@@(0)", "! f(2,3).@@(0,2)", "! f(2,3).@@(0,1,2)",
    ),
    *each(
        "movedim moveaxis",
        "f(2,3,4).@@(0,-1)", "f(2,3,4).@@((0,1),(2,0))", "f().@@(0,0)", "f(2,3).@@(1,1)",
        "! f(2,3).@@((0,0),(0,1))", "! f(2,3).@@((0,1),(0,))", "! f(2,3).@@(2,0)",
    ),
    *each(
        "expand broadcast_to",
        "f(1,3).@@(2,3)", "f(3,1).@@((2,-1,2))", "f().@@((2,))", "f(2,3).@@(2,3)", "f().@@(())",
        "f(1,2).@@(0,2)", "nc(1,3).@@(size=(2,2,3))", "f(3).@@(1,3)",
        "! f(2,3).@@(4,3)", "! f(2,3).@@(3)", "! f(3).@@(-1,3)", "! f(1).@@(-2)",
    ),
    "f(3).expand_as(c(2,3))", "! f(3).expand_as(c(2))",
    "torch.broadcast_tensors(f(3), f(2,1), c(2,3), f(2,3))",
    "! torch.broadcast_tensors(f(3), f(2))",
    "torch.broadcast_shapes((2,1), 3, ())", "torch.broadcast_shapes()",
    "! torch.broadcast_shapes((2,), (3,))",
    *each(
        "atleast_1d atleast_2d atleast_3d",
        "torch.@@(f())", "torch.@@(f(2))", "torch.@@(f(), f(2,3))", "torch.@@([f(2,1,2)])",
        "! torch.@@(1.0)",
    ),
    *each(
        "'ij' 'xy'",
        "torch.meshgrid(f(2), f(3), indexing=@@)", "torch.meshgrid([f(2), f(), f(3)], indexing=@@)",
        "torch.meshgrid(f(2), indexing=@@)", "! torch.meshgrid(f(2), f32(2), indexing=@@)",
        "! torch.meshgrid(f(2,2), indexing=@@)",
    ),
    "torch.meshgrid(ints(2), ints(3))", "! torch.meshgrid(f(2), indexing='ji')",
    "torch.cartesian_prod(f(2), f(3))", "torch.cartesian_prod(f(2))",
    "! torch.cartesian_prod(f(2,2))",
]  # fmt: skip

SLICING = [
    "f(3,4).select(1,-1)", "torch.select(f(3), 0, 1)", "nc(3,4).select(dim=-2, index=2)",
    "! f(3).select(0,3)", "! f().select(0,0)", "! f(3).select(1,0)",
    *each(
        "narrow",
        "f(3,4).@@(1,1,2)", "f(3,4).@@(0,-2,2)", "f(3).@@(0,3,0)", "f(3).@@(0,0,3)",
        "f(3).@@(0,lit(1),1)", "! f(3).@@(0,2,2)", "! f(3).@@(0,4,0)", "! f(3).@@(0,0,-1)",
        "! f().@@(0,0,1)",
    ),
    *each(
        "diagonal diagonal_copy",
        "torch.@@(f(3,4))", "torch.@@(f(3,4), -1)", "torch.@@(f(2,3,3), 1, -2, -1)",
        "torch.@@(nc(3,2,4), offset=1, dim1=2, dim2=0)", "torch.@@(f(2,2), 5)", "torch.@@(f(0,2))",
        "! torch.@@(f(3))", "! torch.@@(f(3,3), 0, 1, -1)",
    ),
    *each(
        "unfold",
        "f(7).@@(0,3,2)", "f(2,6).@@(1,2,3)", "nc(5,3).@@(-2,3,1)", "f().@@(0,1,1)",
        "f(3).@@(0,0,1)",
        "f(4,4).@@(0,2,2).@@(1,2,2)", "! f(3).@@(0,4,1)", "! f(3).@@(0,2,0)",
    ),
    *each(
        "as_strided as_strided_",
        "f(3,3).clone().@@((2,2),(1,2))", "f(6).clone().@@((2,2),(3,1),1)",
        "f(5).clone().@@((3,3),(1,1))", "f(4).clone().@@((2,1,3),(0,5,1))",
        "f(4).clone().@@((),(),2)",
        "f(4).clone().@@((0,),(1,))", "! c(4).@@((5,),(1,))", "! c(4).@@((2,),(-1,))",
        "! c(4).@@((2,),(1,1))",
    ),
    "f(3,3)[1:].as_strided((2,2),(3,1))", "nc(3,2).as_strided((3,),(2,))",
    "f(0).as_strided((0,2),(2,1),4)",
    "f(3).expand(2,3).as_strided((2,2),(1,1))", "f(5).unfold(0,3,1).as_strided((4,),(1,))",
    "torch.view_copy(f(2,3), (-1,2))", "torch.view_copy(nc(2,3), (6,))",
    "! torch.view_copy(f(2,3), (4,))",
]  # fmt: skip

SPLITTING = [
    *each(
        "split unsafe_split split_copy",
        "torch.@@(f(5,2), 2)", "torch.@@(nc(2,4), 2, -1)[1]", "torch.@@(f(3), 5)",
        "torch.@@(f(0,2), 2)", "torch.@@(f(0), 0)", "! torch.@@(f(3), 0)", "! torch.@@(f(), 1)",
        "! torch.@@(f(3), -1)", "! torch.@@(f(3), 1, 1)",
    ),
    *each(
        "split split_with_sizes unsafe_split_with_sizes",
        "f(2,5).@@([1,4], -1)", "f(5).@@((2,0,3))[2]", "! f(5).@@([1,2])", "! f(5).@@([6,-1])",
    ),
    "f(4).split(split_size=2)", "torch.split(f(4), split_size_or_sections=[1,3], dim=0)",
    *each(
        "chunk unsafe_chunk",
        "f(5,2).@@(2)", "f(2,6).@@(4, dim=1)", "f(2).@@(5)", "f(0,2).@@(3)", "f(6).@@(3)[1]",
        "! f(3).@@(0)", "! f().@@(1)",
    ),
    "f(2,3).unbind()", "nc(2,3).unbind(-1)[1]", "torch.unbind(f(3))", "f(0,2).unbind()",
    "list(f(2,3))", "! f().unbind()", "! f(2).unbind(1)",
    *each(
        "tensor_split",
        "f(7).@@(3)", "f(2).@@(3)", "f(2,5).@@([1,3], 1)", "f(4).@@((3,1,9))",
        "f(4).@@(lit([1,-1]))",
        "f(4).@@(lit(2))", "f(4).@@(sections=2)", "f(4).@@(indices=[1])", "! f(4).@@(0)",
        "! f().@@(1)",
    ),
    *each("hsplit vsplit dsplit", "f(2,4,2).@@(2)", "f(2,4,2).@@([1])", "! f(3,3,3).@@(2)"),
    "f(4).hsplit(2)", "! f(4).vsplit(2)", "! f(2,2).dsplit(2)", "! f().hsplit(1)",
]  # fmt: skip

JOINING = [
    *each(
        "[f(2,3),f(1,3)] (f(2,1),c(2,3),nc(2,2)),dim=-1 [f(0,3),f(2,3)] [f32(2),f(2)] [f(2)] "
        "[ints(2),f32(2)] [bools(2),ints(1)] [f(0),f(2,3)],1 [c(0),f(2,3)] [f(0),f(0)] "
        "[nc(2,3),nc(2,3)] [f(2,0),f(2,1)],1 [f(2,2),f(2,1)],axis=1 tensors=[f(1),f(2)]",
        "torch.cat(@@)",
    ),
    *each(
        "[f(2,3),f(2,2)] [f(),f()] [] f(2,2) [f(2),f(2,2)] [f(2),f(2)],1 [f(2),1.0] [f(2),None]",
        "! torch.cat(@@)",
    ),
    "torch.concat([f(2), f(1)])", "torch.concatenate([f(2,1), f(2,2)], axis=1)",
    *each(
        "[f(2,3),f(2,3)] [f(2,3),c(2,3)],-1 [f(),f()] (nc(2,3),nc(2,3)),dim=1 [f32(2),f(2)] "
        "[f(0),f(0)] [ints(2),bools(2)] [f(2),f(2)],axis=1",
        "torch.stack(@@)",
    ),
    *each("[f(2),f(3)] [] [f(2)],2 f(2,2) [[1],[2]]", "! torch.stack(@@)"),
    *each(
        "hstack vstack row_stack dstack column_stack",
        "torch.@@([f(2), f(2)])", "torch.@@((f(2,3), c(2,3)))", "torch.@@([f(), f()])",
        "! torch.@@([])",
    ),
]  # fmt: skip

CASES = RESHAPING + DIMENSIONS + SLICING + SPLITTING + JOINING
