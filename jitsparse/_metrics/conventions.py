"""Where evaluation tools disagree, as data."""

from dataclasses import dataclass
from typing import Literal

from .._tensor.inputs import check_choice


@dataclass(frozen=True, kw_only=True)
class Convention:
    name: str = "default"
    pooled: tuple[str, ...] = ()
    precision_over: Literal["k", "predicted"] = "k"
    empty_rows: Literal["skip", "keep"] = "skip"
    negative_labels: Literal["padding", "miss"] = "padding"


CONVENTIONS = {
    convention.name: convention
    for convention in (
        Convention(),
        Convention(
            name="tensorflow",
            pooled=("precision", "recall"),
            precision_over="predicted",
            empty_rows="keep",
            negative_labels="miss",
        ),
    )
}


def as_convention(convention: str) -> Convention:
    check_choice(convention, "convention", CONVENTIONS)
    return CONVENTIONS[convention]
