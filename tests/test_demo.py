"""The main job."""

import re

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import jitsparse as js
from jitsparse import demo

pytestmark = pytest.mark.slow


def test_the_generated_matrix_has_structure_to_learn(capsys):
    demo.main([])
    output = capsys.readouterr().out
    popularity, svd = map(float, re.findall(r"^(?:SVD|Popularity).* (\S+)$", output, re.MULTILINE))
    assert svd > 1.5 * popularity > 0
    assert output.count("agree") == 4


def test_no_setting_is_chosen_on_the_test_part(monkeypatch):
    pairs, evaluate, labels = demo._as_pairs(demo._generate(300, 50, 3000)), js.evaluate, []
    monkeypatch.setattr(js, "evaluate", lambda x, *a, **k: labels.append(x) or evaluate(x, *a, **k))
    demo._evaluate(pairs)
    _, test = demo._hold_out(pairs)
    assert [x.multiply(test).nnz > 0 for x in labels] == [True, False, False, False, True]


def test_a_real_matrix(data, capsys):
    demo.main([str(data / "interactions/movietweetings-100k.npz")])
    output = capsys.readouterr().out
    assert "16,554 users x 10,506 items" in output
    assert float(re.search(r"^Popularity.* (\S+)$", output, re.MULTILINE)[1]) > 0.1
    assert output.count("agree") == 4


@pytest.mark.parametrize("matrix", [np.eye(3, dtype=int), scipy.sparse.coo_array(np.ones((2, 9)))])
def test_small_matrix_market_files(matrix, tmp_path, capsys):
    scipy.io.mmwrite(tmp_path / "small.mtx", matrix)
    demo.main([str(tmp_path / "small.mtx")])
    assert capsys.readouterr().out.count("agree") == 4


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("absent.npz", lambda path: None, "no such file"),
        ("table.csv", lambda path: path.write_text("1,2"), "must end in .npz or .mtx"),
        ("text.npz", lambda path: path.write_text("1,2"), "not a matrix from"),
        ("dense.npz", lambda path: np.savez(path, np.eye(2)), "not a matrix from"),
        ("text.mtx", lambda path: path.write_text("1,2\n"), "Matrix Market"),
        ("empty.mtx", lambda path: scipy.io.mmwrite(path, np.zeros((3, 3))), "three entries"),
        ("row.mtx", lambda path: scipy.io.mmwrite(path, np.ones((1, 3))), "two users"),
    ],
)
def test_a_wrong_file_gets_one_line(name, write, cause, tmp_path):
    write(tmp_path / name)
    with pytest.raises(SystemExit, match=rf"\Ajitsparse.demo: cannot use .*{name}: .*{cause}.*\Z"):
        demo.main([str(tmp_path / name)])
