"""``python -m jitsparse``, and the IPython extension."""

import os
import subprocess
import sys

import pytest

from ..support.processes import PACKAGE


def command(*arguments, **options):
    line = [sys.executable, "-m", "jitsparse", *arguments]
    return subprocess.run(line, capture_output=True, text=True, check=False, **options)


SCRIPT = """
import atexit, sys, pickle
print("numpy" in sys.modules)
import scipy.sparse, neighbour
class Own: pass
atexit.register(lambda: print(b"Own" in pickle.dumps(Own())))
method = scipy.sparse.csr_array.sum.__qualname__
print(__name__, sys.argv[0].endswith("script.py"), sys.argv[1:], method)
sys.exit(3)
"""


@pytest.mark.parametrize("as_module", [False, True])
def test_running_a_program(tmp_path, as_module):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "neighbour.py").touch()
    if as_module:
        done = command("-m", "script", "--report", "a b", cwd=tmp_path)
    else:  # The package may be found only through the current folder.
        environment = {**os.environ, "PYTHONPATH": ""}
        done = command(
            tmp_path / "script.py", "--report", "a b", cwd=PACKAGE.parent, env=environment
        )
    assert (done.stdout, done.stderr, done.returncode) == (
        "False\n__main__ True ['--report', 'a b'] csr_array.sum\nTrue\n",
        "",
        3,
    )


@pytest.mark.parametrize("first", ["import scipy.sparse.linalg", "import jitsparse.io"])
def test_the_report_comes_even_after_an_error(tmp_path, first):
    lines = first, "import scipy.sparse", "scipy.sparse.csr_array([[1.0]]).T", "1 / 0"
    (tmp_path / "script.py").write_text("\n".join(lines))
    done = command("--report", tmp_path / "script.py")
    assert (done.stdout, done.returncode) == ("", 1)
    report = done.stderr.partition("ZeroDivisionError")[2].splitlines()
    assert ["transpose", "1"] in [line.split()[:2] for line in report]


@pytest.mark.parametrize(
    ("arguments", "message"), [([], "usage"), (["--report"], "usage"), (["absent.py"], "absent.py")]
)
def test_no_program_to_run(arguments, message):
    done = command(*arguments)
    assert (done.returncode, message in done.stderr) == (2, True)


def test_a_missing_program_gets_no_report():
    (line,) = command("--report", "absent.py").stderr.splitlines()
    assert "absent.py" in line


NOTEBOOK = """
import scipy.sparse
shell = get_ipython()
%load_ext jitsparse
print('on', 'sum' in vars(scipy.sparse.csr_array))
%unload_ext jitsparse
print('on', 'sum' in vars(scipy.sparse.csr_array))
print('value', shell.run_cell_magic('jitsparse', '', 't = scipy.sparse.csr_array([[7]]).T\\n6 * 7'))
print('kept', t.format)
print('success', shell.run_cell('%%jitsparse\\n1 / 0').success)
print('on', 'sum' in vars(scipy.sparse.csr_array))
"""


def test_the_ipython_extension(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    pytest.importorskip("IPython")
    output = subprocess.check_output([sys.executable, "-m", "IPython", "-c", NOTEBOOK], text=True)
    expected = ["jitsparse is", "on True", "on False", "transpose 1", "value 42", "kept csc"]
    expected += ["success False", "on False"]
    starts = [" ".join(line.split()[:2]) for line in output.splitlines()]
    assert [start for start in starts if start in expected] == expected
