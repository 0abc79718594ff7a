"""Containers name, order and print their members as PyTorch's do."""

from collections import OrderedDict

import pytest

import teachgrad
from tests.oracle import agree, namespace

SEQUENTIAL = "m = nn.Sequential(nn.Linear(2, 2), nn.ReLU(), nn.Tanh())"
NAMED = "m = nn.Sequential(OrderedDict(a=nn.Linear(2, 2), b=nn.ReLU(), c=nn.Tanh()))"
MODULE_LIST = "m = nn.ModuleList([nn.Linear(2, 2), nn.ReLU(), nn.ReLU()])"
MODULE_DICT = "m = nn.ModuleDict({'z': nn.Linear(2, 2), 'a': nn.ReLU()})"
PARAMETER_LIST = "m = nn.ParameterList([nn.Parameter(torch.ones(2, 3)), torch.zeros(()), 'text'])"
PARAMETER_DICT = "m = nn.ParameterDict({'z': torch.ones(2, 3), 'a': torch.ones(1).double()})"

LIST_EDITS = [
    "r = len(m), m[-1], m[torch.tensor(1)], list(reversed(m))",
    "m = m[1:]",
    "m = m[::-1]",
    "m[-2] = nn.Linear(1, 1)",
    "del m[1]",
    "del m[:2]",
    "r = m.append(nn.Sigmoid()) is m",
    "r = m.extend(nn.Sequential(nn.Sigmoid(), nn.Sigmoid())) is m",
    "r = m.pop(0)",
    "m = m + m",
    "m += nn.Sequential(nn.Linear(2, 2))",
    "m.extra = nn.Identity()",
    "r = [name for name in dir(m) if name[0].isdigit()]",
    "m[3]",
    "m['a']",
]
EDITS = {
    SEQUENTIAL: [
        *LIST_EDITS,
        *["m.insert(1, nn.Sigmoid())", "m.insert(-1, nn.Sigmoid())", "m.insert(5, nn.Sigmoid())"],
        *["m = 2 * m", "m *= 3", "m * 0", "m * 1.5", "m + nn.ReLU()", "r = m(torch.ones(2))"],
        *["nn.Sequential([nn.ReLU()])", "nn.Sequential(nn.ReLU)", "r = nn.Sequential()(3)"],
    ],
    NAMED: LIST_EDITS,
    MODULE_LIST: [
        *LIST_EDITS,
        *["m.insert(1, nn.Sigmoid())", "m.insert(3, nn.Sigmoid())", "m += [None]", "m(1)"],
        *["m = nn.ModuleList()", "m = nn.ModuleList([m, m, nn.Tanh()])", "m.extend(nn.ReLU())"],
        "m = nn.ModuleList(nn.Sequential(nn.Linear(2, 2)) for _ in range(3))",
    ],
    MODULE_DICT: [
        "r = len(m), 'z' in m, list(m), list(m.items()), list(m.values()), m.z",
        *["m['b'] = nn.Tanh()", "del m['z']", "r = m.pop('a')", "m.clear()", "m['missing']"],
        *["m.update([['y', nn.Tanh()], ('a', nn.Tanh())])", "m.update(nn.ModuleDict(m))"],
        *["m.update([nn.ReLU()])", "m.update([('a',)])", "m['a.b'] = nn.Tanh()"],
        *["m['keys'] = nn.Tanh()", "m[1] = nn.Tanh()"],
    ],
    PARAMETER_LIST: [
        "r = len(m), m[0], m[-1], [type(each).__name__ for each in m]",
        *["m = m[:2]", "m[1] = torch.ones(3)", "m += [torch.ones(1)]", "m.double()"],
        *["m[5]", "m(1)", "m.extend(torch.ones(2))", "m.append(nn.Linear(1, 1))"],
    ],
    PARAMETER_DICT: [
        "r = len(m), 'z' in m, list(m), list(reversed(m)), list(m.items()), m.get('no', 3)",
        *["m['b'] = 3", "del m['z']", "r = m.pop('a')", "r = m.popitem()", "m.clear()"],
        *["m = m.copy()", "m.setdefault('c', torch.ones(1))", "m['missing']", "m[1]", "m(1)"],
        "m.update(OrderedDict(y=torch.ones(1), b=torch.ones(1)))",
        "m = m | nn.ParameterDict({'c': torch.ones(1)})",
        "m = m.fromkeys(['y', 'b'], torch.ones(1))",
    ],
}


@pytest.mark.pytorch
@pytest.mark.parametrize(
    ("start", "edit"), [(start, edit) for start, edits in EDITS.items() for edit in edits]
)
def test_an_edit_has_pytorchs_effect(start, edit):
    def program(torch):
        names = namespace(torch) | {"OrderedDict": OrderedDict, "r": None}
        exec(start, names)
        try:
            exec(edit, names)
        except (LookupError, TypeError, ValueError, RuntimeError, AttributeError) as error:
            return type(error).__name__
        return repr(names["m"]), dict(names["m"].state_dict()), names["r"]

    agree(program)


def test_a_module_list_inserts_from_the_end_as_a_list_does():
    nn = teachgrad.nn
    layers, newcomer = nn.ModuleList([nn.ReLU(), nn.Tanh()]), nn.Sigmoid()
    layers.insert(-1, newcomer)
    assert layers[1] is newcomer
