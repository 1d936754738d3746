"""The cache of compiled code, on a copy of the package, from one process to the next."""

import shutil

import pytest

from ..support.processes import PACKAGE, finish, run, start

pytestmark = pytest.mark.slow

# Prints the sum and the maximum, which are two variants of one loop, and whether it compiled.
SCRIPT = """
    from numba.core import event
    with event.install_recorder("numba:compile") as compiling:
        data = np.array([1, 2], "{}")
        print(js.segment_sum(data, offsets=[0, 2])[0], js.segment_max(data, offsets=[0, 2])[0])
    print("compiled" if compiling.buffer else "loaded")
"""
INTEGERS, FLOATS = SCRIPT.format("i8"), SCRIPT.format("f8")
KERNELS = 3  # The third checks the offsets.


@pytest.fixture
def place(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "jitsparse", ignore=shutil.ignore_patterns("__pycache__"))
    return {"root": tmp_path, "XDG_CACHE_HOME": tmp_path / "home", "NUMBA_CACHE_DIR": None}


def kept(folder):
    return sorted(folder.rglob("*.kernel"))


def test_damaged_files_are_replaced(place):
    assert run(INTEGERS, **place) == "3 2\ncompiled"
    first, second, _ = kept(place["root"])
    one, other = first.read_bytes(), second.read_bytes()
    for contents in (b"", other[:-9] + b"\xff" * 9), (other, one):
        first.write_bytes(contents[0])
        second.write_bytes(contents[1])
        assert run(INTEGERS, **place) == "3 2\ncompiled"
    assert run(INTEGERS, **place) == "3 2\nloaded"


def test_a_callee_edited_in_another_file(place):
    run(INTEGERS, **place)
    source = place["root"] / "jitsparse/_kernels/base/intrinsics.py"
    source.write_text(source.read_text().replace('"maximum", ">"', '"maximum", "<"'))
    assert run(INTEGERS, **place) == f"3 {-(2**63)}\ncompiled"
    assert len(kept(place["root"])) == KERNELS


def test_an_edit_that_a_kernel_cannot_reach_compiles_nothing(place):
    run(INTEGERS, **place)
    source = place["root"] / "jitsparse/_kernels/base/intrinsics.py"
    edited = "\n" + source.read_text().replace("builder.ctpop(", "builder.bswap(")
    assert "bswap" in edited
    source.write_text(edited)
    assert run(INTEGERS, **place) == "3 2\nloaded"


def test_a_constant_edited_in_another_file(place):
    run(INTEGERS, **place)
    source = place["root"] / "jitsparse/_runtime/board.py"
    source.write_text(source.read_text().replace("SHARE = 0", "SHARE = 104"))
    product = "js.matmul(scipy.sparse.eye_array(2, format='csr'), np.ones(2))"
    script = INTEGERS.replace("data = np", f"import scipy.sparse; {product}; data = np")
    assert run(script, **place) == "3 2\ncompiled"
    assert run(script, **place) == "3 2\nloaded"
    source.write_text(source.read_text().replace("SHARE = 104", "SHARE = 112"))
    assert run(script, **place) == "3 2\ncompiled"


def test_an_installation_that_is_moved_keeps_its_cache(place):
    run(INTEGERS, **place)
    (moved := place["root"] / "moved").mkdir()
    (place["root"] / "jitsparse").rename(moved / "jitsparse")
    assert run(INTEGERS, **place | {"root": moved}) == "3 2\nloaded"


def test_every_process_finds_the_same_fingerprints():
    script = """
        import importlib, pkgutil
        from numba.core.dispatcher import Dispatcher
        from jitsparse._runtime.fingerprint import fingerprint
        for found in pkgutil.walk_packages(js._kernels.__path__, "jitsparse._kernels."):
            for name, x in vars(importlib.import_module(found.name)).items():
                if isinstance(x, Dispatcher):
                    print(found.name, name, fingerprint(x).hex())
    """
    first, second = (run(script, PYTHONHASHSEED=seed).splitlines() for seed in (1, 2))
    assert first == second
    assert len(first) > 100


def test_a_zip_that_is_replaced_by_a_newer_one(place):
    def zipped():
        archive = shutil.make_archive(place["root"] / "package", "zip", place["root"], "jitsparse")
        return place | {"root": archive}

    assert run(INTEGERS, **zipped()) == "3 2\ncompiled"
    source = place["root"] / "jitsparse/_kernels/base/intrinsics.py"
    source.write_text(source.read_text().replace('"maximum", ">"', '"maximum", "<"'))
    assert run(INTEGERS, **zipped()) == f"3 {-(2**63)}\ncompiled"
    assert run(INTEGERS, **zipped()) == f"3 {-(2**63)}\nloaded"


def test_processes_racing_on_a_cold_cache(place):
    racers = [start(script, **place) for script in (INTEGERS, FLOATS) * 2]
    assert [finish(racer).splitlines()[0] for racer in racers] == ["3 2", "3.0 2.0"] * 2
    assert run(INTEGERS + FLOATS, **place) == "3 2\nloaded\n3.0 2.0\nloaded"


def test_unwritable_folders(place):
    # A file in a folder's place stops root too, which permissions would not.
    (place["root"] / "jitsparse/_kernels/__pycache__").touch()
    assert run(INTEGERS, **place) == "3 2\ncompiled"
    assert len(kept(place["XDG_CACHE_HOME"])) == KERNELS
    shutil.rmtree(place["XDG_CACHE_HOME"])
    place["XDG_CACHE_HOME"].touch()
    assert run(INTEGERS, **place) == "3 2\ncompiled"


def test_the_folder_can_be_chosen_and_the_cache_turned_off(place):
    place["NUMBA_CACHE_DIR"] = place["root"] / "chosen"
    run(INTEGERS, **place, JITSPARSE_CACHE=0)
    assert not kept(place["root"])
    run(INTEGERS, **place, NUMBA_BOUNDSCHECK=0)
    assert kept(place["root"]) == kept(place["NUMBA_CACHE_DIR"]) != []
    assert run(INTEGERS, **place, NUMBA_BOUNDSCHECK=1) == "3 2\ncompiled"
