"""RecordFile: records by number, also from other processes."""

import gzip
import pickle
from functools import partial

import numpy as np
import pytest

import jitsparse as js
from jitsparse.io import (
    RecordError,
    RecordFile,
    write_records,
)

from ..support.records import (
    RECORDS,
    THIRD,
    WHOLE,
    N,
    flipped,
    numbers,
)

pytestmark = pytest.mark.kernels


@pytest.fixture
def path(tmp_path):
    return tmp_path / "records"


def test_record_file(path, monkeypatch):
    records = [b"%d" % n * (n % 50) for n in range(5000)] + [bytes(200_000), b""]
    write_records(path, records)
    monkeypatch.chdir(path.parent)
    pickled = pickle.dumps(RecordFile(path.name))
    monkeypatch.chdir("..")
    file = pickle.loads(pickled)
    assert (len(file), list(file), file[::-7]) == (len(records), records, records[::-7])
    assert (file[np.uint16(4999)], file[-2]) == (records[4999], records[-2])
    for index in (len(records), -len(records) - 1):
        with pytest.raises(IndexError, match="out of range"):
            file[index]
    write_records(path, [])
    assert len(RecordFile(path)) == 0
    with pytest.raises(RecordError, match="has changed"):
        file[3]


def test_record_file_on_bad_files(path):
    path.write_bytes(flipped(WHOLE, THIRD + 14))
    assert RecordFile(path)[3] == RECORDS[3]
    with pytest.raises(RecordError, match=f"record 2 at byte {THIRD}: the data does not match"):
        RecordFile(path)[2]
    for content in (flipped(WHOLE, THIRD), WHOLE[: THIRD + 5], WHOLE[: THIRD + 20]):
        path.write_bytes(content)
        with pytest.raises(RecordError, match=f"record 2 at byte {THIRD}"):
            RecordFile(path)
    path.write_bytes(gzip.compress(WHOLE))
    with pytest.raises(ValueError, match="compressed with GZIP"):
        RecordFile(path)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_record_file_in_data_loader_workers(path, start):
    torch = pytest.importorskip("torch")
    path.write_bytes(WHOLE)
    collate = partial(js.io.parse_example, features=N)
    assert collate(RECORDS)["n"].tolist() == [0, 1, 2, 3, 4]
    loader = torch.utils.data.DataLoader(
        RecordFile(path), 2, num_workers=1, collate_fn=collate, multiprocessing_context=start
    )
    assert numbers(loader) == [[0, 1], [2, 3], [4]]
