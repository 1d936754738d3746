"""What must work with only the required packages, and with a SciPy that has no matrix classes."""

import re
import tomllib
from pathlib import Path

from .support.processes import run

ROOT = Path(__file__).parents[1]


def test_the_readme_needs_no_optional_package():
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["dependency-groups"]
    wanted = [x for group in groups.values() for x in group if isinstance(x, str)]
    absent = {"sklearn", "tensorflow", *(re.match(r"[\w-]+", x)[0] for x in wanted)}
    script = f"""
        import doctest
        text = open({str(ROOT / "README.md")!r}, encoding="utf-8").read()
        text = text.replace("\\n```", "\\n\\n```")
        examples = doctest.DocTestParser().get_doctest(text, {{}}, "README", None, 0)
        results = doctest.DocTestRunner().run(examples)
        print(results.failed, results.attempted > 0)
    """
    hide = f"import sys; sys.modules.update(dict.fromkeys({sorted(absent)}))"
    assert run(script, before=hide) == "0 True"


def test_scipy_without_its_matrix_classes():
    remove = (
        "import scipy.sparse as sp\n"
        "for name in [n for n in vars(sp) if n.endswith('matrix')]: delattr(sp, name)"
    )
    script = """
        x = js.from_dense([[0.0, 2.0], [3.0, 0.0]])
        for format in "coo", "csr", "csc", "bsr", "dia", "dok", "lil":
            m = js.transpose(js.to_scipy(x, format))
            assert type(m) is getattr(sp, f"{format}_array")
            assert m.toarray().tolist() == [[0, 3], [2, 0]]
        try:
            js.to_scipy(x, "csr", matrix=True)
        except ValueError as error:
            print(error)
    """
    assert "has no csr_matrix" in run(script, before=remove)
