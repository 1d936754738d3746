"""Where evaluation tools disagree, as data."""

import dataclasses
import math
import numbers
from typing import Any, Literal, get_args, get_origin

from ..._formats.inputs import check_choice
from ..._pickles import upgraded

_POOLABLE = ("precision", "recall", "f1", "map", "ndcg")
# The choices that only decide whether some input is refused, each set to let it through.
_REFUSING_NOTHING: dict[str, Any] = {
    "repeated_scores": "add",
    "unknown_labels": "miss",
    "excluded_labels": "miss",
    "nothing_judged": "recall",
}
# No peer refuses these two, so neither do the conventions that reproduce them.
_AS_PEERS: dict[str, Any] = {"excluded_labels": "miss", "nothing_judged": "recall"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Convention:
    """The choices that make one tool's number differ from another's.

    Below, a row has h hits in its top k and R relevant items, and S adds up the precision at each
    hit. `Convention.named` gives the built-in conventions and variations on them.

    Parameters
    ----------
    name : str
        Shown in reports, with whatever differs from the built-in convention of that name.
    pooled : tuple of str
        Metrics that are summed numerators over summed denominators, and not a mean over rows.
    precision_over : {"k", "predicted", "best"}
        h over k, over the distinct ids in the top k, or over min(k, R).
    map_over : {"best", "relevant", "hits"}
        S over min(k, R), over R, or over h.
    gain : {"grade", "exponential", "binary"}
        What a positive grade g is worth in ndcg: g, 2^g - 1, or 1 if it is relevant.
    min_grade : float, optional
        The least grade that is relevant; by default, any above 0.
    empty_rows : {"skip", "zero", "judged", "keep"}
        A row with nothing relevant is skipped; scores 0; scores 0 if it has a stored label and is
        otherwise skipped; or scores 0 but makes map NaN.
    no_candidates : {"zero", "skip"}
        What becomes of a row with nothing ranked.
    negative_labels : {"padding", "miss"}
        A negative id among the labels is ignored, or counted as TensorFlow counts it.
    ties : {"average", "first", "last"}
        The result is the mean over all orders, or the lower id wins, or the higher.
    tied_precision : {"average", "end"}
        Where ties are averaged and a row is ranked in full, map takes a tied hit's precision on
        average, or at the end of its tie.
    repeated_scores : {"raise", "add"}
        What becomes of several sparse scores for one item. A SciPy matrix always means their sum.
    unknown_labels : {"raise", "miss"}
        A label id past the last item is an error, or is relevant and never found.
    excluded_labels : {"raise", "miss"}
        Where `filtered` is not given, a label that `exclude` holds is an error, or is never found.
    nothing_judged : {"raise", "recall"}
        Where no row has a label judged irrelevant, bpref is an error, or equals recall.

    Examples
    --------
    >>> print(js.Convention.named("trec_eval", min_grade=2))
    trec_eval (min_grade=2)
    """

    name: str = "default"
    pooled: tuple[str, ...] = ()
    precision_over: Literal["k", "predicted", "best"] = "k"
    map_over: Literal["best", "relevant", "hits"] = "best"
    gain: Literal["grade", "exponential", "binary"] = "grade"
    min_grade: float | None = None
    empty_rows: Literal["skip", "zero", "judged", "keep"] = "skip"
    no_candidates: Literal["zero", "skip"] = "zero"
    negative_labels: Literal["padding", "miss"] = "padding"
    ties: Literal["first", "last", "average"] = "average"
    tied_precision: Literal["average", "end"] = "average"
    repeated_scores: Literal["raise", "add"] = "raise"
    unknown_labels: Literal["raise", "miss"] = "raise"
    excluded_labels: Literal["raise", "miss"] = "raise"
    nothing_judged: Literal["raise", "recall"] = "raise"

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if get_origin(field.type) is Literal:
                check_choice(getattr(self, field.name), field.name, get_args(field.type))
        pooled = [self.pooled] if isinstance(self.pooled, str) else list(self.pooled)
        for metric in pooled:
            check_choice(metric, "each of pooled", _POOLABLE)
        object.__setattr__(self, "pooled", tuple(name for name in _POOLABLE if name in pooled))
        if "map" in pooled and self.map_over == "hits":
            raise ValueError("map over hits is a mean over rows; remove 'map' from pooled")
        if not isinstance(self.min_grade, numbers.Real | None):
            raise TypeError(f"min_grade must be a number or None, got {self.min_grade!r}")
        if self.min_grade is not None and not 0 < self.min_grade < math.inf:
            raise ValueError(f"min_grade must be finite and above 0, got {self.min_grade}")

    @staticmethod
    def named(name: str, /, **changes: Any) -> "Convention":
        """One of default, tensorflow, trec_eval, implicit and sklearn, with any changes."""
        check_choice(name, "convention", _BUILT_IN)
        return dataclasses.replace(_BUILT_IN[name], **changes)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgraded("Convention", state))

    def __str__(self) -> str:
        base = vars(_BUILT_IN.get(self.name, Convention(name=self.name)))
        changes = [f"{key}={value!r}" for key, value in vars(self).items() if value != base[key]]
        return f"{self.name} ({', '.join(changes)})" if changes else str(self.name)


_BUILT_IN = {
    convention.name: convention
    for convention in (
        Convention(),
        Convention(
            name="tensorflow",
            pooled=("precision", "recall", "f1"),
            precision_over="predicted",
            empty_rows="keep",
            negative_labels="miss",
            ties="first",
            unknown_labels="miss",
            **_AS_PEERS,
        ),
        Convention(
            name="trec_eval",
            map_over="relevant",
            empty_rows="judged",
            no_candidates="skip",
            ties="last",
            **_AS_PEERS,
        ),
        Convention(
            name="implicit",
            pooled=("precision",),
            precision_over="best",
            gain="binary",
            ties="first",
            **_AS_PEERS,
        ),
        Convention(name="sklearn", empty_rows="zero", tied_precision="end", **_AS_PEERS),
    )
}


def count_alike(a: Convention, b: Convention) -> bool:
    """Whether the two give the same numbers for any input that both accept."""
    return vars(a) | _REFUSING_NOTHING == vars(b) | _REFUSING_NOTHING


def as_convention(convention: str | Convention, ties: Any = None) -> Convention:
    if not isinstance(convention, Convention):
        check_choice(convention, "convention", _BUILT_IN)
        convention = _BUILT_IN[convention]
    return convention if ties is None else dataclasses.replace(convention, ties=ties)
