"""Write the API reference from the signatures and docstrings: ``python docs/api.py``."""

import inspect
import re
from pathlib import Path

import jitsparse as js
import jitsparse.numba

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """\
# API

Every public name, with the arguments that it needs. `help()` on one gives the others, and an
example. `docs/api.py` writes this page.
"""
SECTIONS = {
    "[Faster SciPy](accelerate.md)": "accelerate Usage precompile",
    "[Tensors](tensors.md)": """SparseTensor SparseTensorValue as_sparse from_scipy to_scipy
        from_dense to_dense sparse_to_dense from_ragged to_ragged from_frames from_dicts reorder
        coalesce Pattern to_torch save load""",
    "[Segments](segments.md)": """segment_reduce segment_sum segment_mean segment_max segment_min
        segment_prod segment_softmax segment_quantile""",
    "[Metrics](metrics.md)": """evaluate Evaluator Report compare Comparison Comparisons Difference
        Convention Factors Ids ranks top_k TopK keep_top_k in_top_k precision_at_k recall_at_k
        average_precision_at_k ndcg_at_k num_relevant inverse_propensity sample_negatives""",
    "[Operations](operations.md)": """reshape transpose expand_dims resize concat split retain
        fill_empty_rows merge to_indicator add multiply maximum minimum reduce normalize softmax
        matmul einsum embedding_lookup string_split hash_bucket stack unstack batch
        get_single_element serialize deserialize serialize_many deserialize_many TensorMap""",
    "[Threads](performance.md#threads)": "get_num_threads set_num_threads num_threads",
}
MODULES = {"[Solvers](solvers.md)": js.linalg, "[Numba](numba.md)": jitsparse.numba}
MODULES |= {"[Records](records.md)": js.io, "Pictures": js.plot, "[Dask](dask.md)": js.dask}
MODULES["[Training](training.md)"] = js.torch
NOT_CALLED = js.Report, js.Comparisons, js.Usage, js.io.RecordError  # Only the library makes these.


def _call(x):
    """The parameters that have no default."""
    if x in NOT_CALLED:
        return ""
    parameters = inspect.signature(x).parameters.values()
    needed = [p for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD]
    names = [f"{p}=" if p.kind == p.KEYWORD_ONLY else str(p) for p in needed]
    return f"({', '.join(names + ['...'] * (len(needed) < len(parameters)))})"


def _members(cls):
    for name, value in inspect.getmembers(cls):
        code = value.fget if isinstance(value, property) else value
        if name[0] != "_" and str(getattr(code, "__module__", "")).startswith("jitsparse."):
            yield name


def _entry(name, x):
    summary = re.split(r"\n\n|(?<=\.)\s(?=[A-Z`])", inspect.getdoc(x))[0]
    members = ", ".join(_members(x)) if isinstance(x, type) and x is not js.SparseTensor else ""
    return f"- `{name}{_call(x)}`: {' '.join(summary.split())}{members and f' Has `{members}`.'}\n"


def render():
    groups = [(title, js, "", names.split()) for title, names in SECTIONS.items()]
    groups += [
        (title, m, f"{m.__name__.split('.')[1]}.", m.__all__) for title, m in MODULES.items()
    ]
    lines = [INTRODUCTION]
    for title, module, prefix, names in groups:
        lines.append(f"\n## {title}\n\n")
        lines += [_entry(prefix + name, getattr(module, name)) for name in names]
    return "".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
