"""What the debugger knows about each kind of hook."""

from typing import NamedTuple

from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import Value


class Kind(NamedTuple):
    title: str
    parameters: str  # of the function; one in brackets is passed only `with_kwargs`
    subject: str  # the parameter that matters most, and that a result replaces if it can
    rule: str
    when: str  # completes "It will fire …"
    untargeted: str = "every module"  # what a hook with no target is on

    def arguments(self, firing: events.Firing) -> dict[str, Value]:
        names = self.parameters.split()
        if len(firing.args) < len(names):
            names = [name for name in names if not name.startswith("[")]
        names += [f"argument {at}" for at in range(len(names), len(firing.args))]
        return {name.strip("[]"): value for name, value in zip(names, firing.args, strict=False)}

    def given(self, firing: events.Firing) -> Value:
        return self.arguments(firing).get(self.subject)


def _registration(what: str) -> Kind:
    return Kind(
        f"{what} registration hook",
        "module name value",
        "value",
        "registration-routes",
        f"whenever a {what} is assigned to a module, before it is stored",
    )


def _optimizer(title: str, parameters: str, when: str) -> Kind:
    subject = parameters.split()[-1].replace("kwargs", "args")
    rule = "step-hooks" if "step" in title else "replacements-chain"
    return Kind(f"optimizer {title}", parameters, subject, rule, when, "every optimizer")


_LOAD = "[module] state_dict prefix metadata strict missing_keys unexpected_keys errors"

# fmt: off
KINDS = {
    "tensor": Kind("tensor hook", "grad", "grad", "node-order",
        "when that tensor's gradient is complete, before its node runs"),
    "retain_grad": Kind("retain_grad", "", "", "retains-grad-last",
        "after all of that tensor's hooks"),
    "node_pre": Kind("node pre-hook", "grad_outputs", "grad_outputs", "node-order",
        "just before that node runs, and only if it does"),
    "node_post": Kind("node post-hook", "grad_inputs grad_outputs", "grad_inputs", "node-order",
        "just after that node has run"),
    "post_accumulate": Kind("post-accumulate hook", "leaf", "leaf", "node-order",
        "after a pass has added to that leaf's `.grad`"),
    "multi_grad": Kind("multi-grad hook", "grads", "grads", "multi-grad-modes",
        "once a pass, from tensor hooks that the engine puts on each tensor", "several tensors"),
    "pack": Kind("pack hook", "tensor", "tensor", "pack-and-unpack",
        "whenever a node saves a tensor in this block", "saved tensors"),
    "unpack": Kind("unpack hook", "packed", "packed", "pack-and-unpack",
        "whenever a node needs a tensor that was packed in this block", "saved tensors"),
    "callback": Kind("callback", "", "", "callbacks-at-the-end",
        "after the last node of this pass", "this pass"),
    "forward_pre": Kind("forward pre-hook", "module args [kwargs]", "args", "forward-order",
        "in each call, before `forward`"),
    "forward": Kind("forward hook", "module args [kwargs] output", "output", "forward-order",
        "in each call, after `forward`"),
    "backward_pre": Kind("backward pre-hook", "module grad_output", "grad_output",
        "bound-per-call", "for each later call, when a pass reaches the call's output"),
    "backward": Kind("full backward hook", "module grad_input grad_output", "grad_input",
        "bound-per-call", "for each later call, when a pass has crossed it to its input"),
    "legacy_backward": Kind("legacy backward hook", "module grad_input grad_output", "grad_input",
        "legacy-hook", "for each later call, after the node that made the call's output"),
    "parameter_registration": _registration("parameter"),
    "buffer_registration": _registration("buffer"),
    "module_registration": _registration("module"),
    "state_dict_pre": Kind("state-dict pre-hook", "module prefix keep_vars", "prefix",
        "state-dict-hooks", "in `state_dict()`, before that module's entries are added"),
    "state_dict": Kind("state-dict post-hook", "module state_dict prefix metadata", "state_dict",
        "state-dict-hooks", "in `state_dict()`, after that module's and its children's entries"),
    "load_state_dict_pre": Kind("load pre-hook", _LOAD, "state_dict", "load-hooks",
        "in `load_state_dict()`, before that module takes its entries"),
    "load_state_dict": Kind("load post-hook", "module incompatible_keys", "incompatible_keys",
        "load-hooks", "in `load_state_dict()`, after that module and its children are loaded"),
    "step_pre": _optimizer("step pre-hook", "optimizer args kwargs", "before each `step()`"),
    "step_post": _optimizer("step post-hook", "optimizer args kwargs", "after each `step()`"),
    "optimizer_state_dict_pre": _optimizer("state-dict pre-hook", "optimizer",
        "before `state_dict()` gathers the state"),
    "optimizer_state_dict": _optimizer("state-dict post-hook", "optimizer state_dict",
        "before `state_dict()` returns"),
    "optimizer_load_state_dict_pre": _optimizer("load pre-hook", "optimizer state_dict",
        "before `load_state_dict()` reads the dict"),
    "optimizer_load_state_dict": _optimizer("load post-hook", "optimizer",
        "after `load_state_dict()` has replaced the state"),
}
# fmt: on


ON_GRAPH = ("tensor", "retain_grad", "node_pre", "post_accumulate", "node_post")  # in firing order
FULL_BACKWARD = ("backward_pre", "backward")  # they fire at the identity nodes around a call
MODULE_BACKWARD = (*FULL_BACKWARD, "legacy_backward")
PER_CALL = ("forward_pre", "forward", *MODULE_BACKWARD)


def kind_of(name: str) -> Kind:
    """A later teachgrad may record kinds that this one has not heard of."""
    return KINDS.get(name) or Kind(f"{name} hook", "", "", "", "when its turn comes", "something")
