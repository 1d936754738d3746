"""The stored format of pickles, and the migrations from those of earlier releases.

Pickles name only public modules, which leaves the files free to move. A function is pickled under
its ``__module__``, which is set to the public one. That of a class has to stay true, since
`inspect` and Jupyter find its source by it. So its instances are pickled as a call of the public
module's ``_restore``. That name and its arguments are part of the stored format.
"""

import copyreg
import sys
from types import ModuleType
from typing import Any

State = dict[str, Any]

# Version 1 pickled a function, as in a scikit-learn pipeline, under its private module. These are
# the ones that are gone, by the public module that answers for them.
_FORMER_MODULES = {
    "jitsparse": """_metrics.comparison _ops.arithmetic _ops.axes _ops.batches _ops.dense
        _ops.distributions _ops.embedding _ops.ids _ops.indexing _ops.join _ops.matmul _ops.ragged
        _ops.reduce _ops.rows _ops.scipy_out _ops.segments _ops.serialize _ops.sort _ops.split
        _ops.text _tensor.convert _tensor.frames""",
    "jitsparse.io": "_encode _infer _parse _records _write",
}
# Fields that came later, each with the value that means what the releases without it did.
_ADDED_FIELDS: dict[str, State] = {
    "Convention": {
        "tied_precision": "average",
        "repeated_scores": "add",
        "unknown_labels": "miss",
        "excluded_labels": "miss",
        "nothing_judged": "recall",
    },
    "Report": {"full": ()},
    "Results": {"traps": {}},
    "RecordDataset": {"_split_ranks": None, "_counts": []},
}


def upgraded(kind: str, state: State) -> State:
    """The state that any release stored for a class, in today's layout."""
    state = _ADDED_FIELDS[kind] | state
    if kind == "RecordDataset" and "_epoch" in state:  # A tensor, which was 0 until `set_epoch`.
        state["_epochs"] = 0, int(state.pop("_epoch")) or None
    return state


def publish(namespace: dict[str, Any], public_name: str) -> None:
    """Make what a package has imported of its ``__all__`` pickle as members of a public module."""
    module = sys.modules[public_name]
    restore = vars(module).setdefault("_restore", _restorer(module))

    def reduce(instance: Any) -> tuple[Any, ...]:
        make, arguments, *state = instance.__reduce_ex__(2)
        is_called = make is type(instance)  # Otherwise it is `__new__`, and is given the class.
        own = arguments if is_called else arguments[1:]
        return restore, (type(instance).__name__, is_called, *own), *state

    for name in namespace.keys() & namespace["__all__"]:
        if isinstance(namespace[name], type):
            copyreg.pickle(namespace[name], reduce)
        else:
            namespace[name].__module__ = public_name
    for former in _FORMER_MODULES.get(public_name, "").split():
        sys.modules[f"{public_name}.{former}"] = module


def _restorer(module: ModuleType) -> Any:
    def _restore(name: str, is_called: bool, *arguments: Any) -> Any:
        cls = getattr(module, name)
        return cls(*arguments) if is_called else cls.__new__(cls, *arguments)

    _restore.__module__, _restore.__qualname__ = module.__name__, _restore.__name__
    return _restore
