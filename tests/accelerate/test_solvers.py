"""SciPy's solvers under `accelerate`."""

import numpy as np
import pytest
import scipy.sparse.linalg
from scipy.sparse.linalg import cg

import jitsparse as js

from ..linalg.problems import mesh, system


@pytest.mark.parametrize("side", [3, 40])
def test_a_solve_is_one_served_call_with_our_bits(side):
    A, b = system("cg", side=side)
    with js.accelerate() as usage:
        x, info = cg(A, b)
    assert (usage.calls, info) == ({"cg": 1}, 0)
    assert x.tobytes() == js.linalg.cg(A, b)[0].tobytes()


def test_a_solver_within_an_operator():
    A, b = system("cg", side=9)
    inverse = scipy.sparse.linalg.LinearOperator(A.shape, lambda x: cg(A, x)[0], dtype=float)
    with js.accelerate(min_entries=0) as usage:
        x, _ = scipy.sparse.linalg.gmres(A, b, M=inverse, rtol=1e-4)
    assert usage.calls["gmres"] == 1 < usage.calls["cg"]
    np.testing.assert_allclose(A @ x, b, atol=1e-3)


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize(
    ("name", "A", "options"),
    [
        ("cg", mesh(3).toarray(), {}),
        ("minres", mesh(40), {"show": True}),
        ("minres", mesh(40).astype(complex), {}),
    ],
    ids=["small", "show", "complex"],
)
def test_what_is_left_to_scipy(name, A, options):
    with js.accelerate() as usage:
        getattr(scipy.sparse.linalg, name)(A, np.ones(A.shape[0]), maxiter=2, **options)
    assert name not in usage.calls


def test_ours_hands_bad_input_to_scipy_only_once():
    with js.accelerate(min_entries=0), pytest.raises(ValueError, match="incompatible"):
        js.linalg.cg(mesh(3), np.ones(2))
