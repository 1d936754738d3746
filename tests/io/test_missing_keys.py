"""The warning for a key that no record holds."""

import numpy as np
import pytest

from jitsparse.io import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    SparseFeature,
    VarLenFeature,
    read_batches,
    write_records,
)

from ..support.records import example, feature_lists, ints

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("error::UserWarning")]

IDS = VarLenFeature(np.int64)


@pytest.fixture
def path(tmp_path):
    """Only its last record holds "clicks", and without values."""
    last = example(label=ints(1), clicks=ints()) + feature_lists(steps=[ints(1)])
    write_records(tmp_path / "records", [example(label=ints(0))] * 40_000 + [last])
    return tmp_path / "records"


@pytest.mark.parametrize("shuffle", [0, 10])
@pytest.mark.parametrize(
    "features",
    [
        {"clikcs": IDS},
        {"clikcs": FixedLenFeature((), np.int64, 0)},
        {"clikcs": FixedLenSequenceFeature((), np.int64, allow_missing=True)},
        {"x": RaggedFeature(np.int64, "clikcs")},
        {"x": SparseFeature("clikcs", "clicks", np.int64, 9), "label": IDS},
    ],
)
def test_the_warning_comes_after_the_last_batch(path, features, shuffle):
    batches = read_batches(path, features, 30_000, shuffle=shuffle)
    next(batches), next(batches)
    with pytest.warns(UserWarning, match="'clikcs'; the nearest key is 'clicks'") as caught:
        assert list(batches) == []
    assert [warning.filename for warning in caught] == [__file__]


def test_the_rows_are_empty(path):
    with pytest.warns(UserWarning, match="clikcs"):
        [batch] = read_batches(path, {"clikcs": IDS}, 50_000)
    assert batch["clikcs"].shape == (40_001, 0)


def test_one_warning_for_many_keys(path):
    features = dict.fromkeys(["clikcs", "lable", *(f"z{i}" for i in range(11))], IDS)
    with pytest.warns(UserWarning, match="'clicks'. Nor 'lable'; .* 'label'.* 3 more$") as caught:
        list(read_batches(path, features))
    assert len(caught) == 1


def test_a_feature_list(path):
    with pytest.warns(UserWarning, match="feature list 'step'; the nearest key is 'steps'"):
        list(read_batches(path, {"label": IDS}, sequence_features={"step": IDS}))


def test_records_with_thousands_of_keys_or_none(path):
    write_records(path, [example(**{f"key {i}": ints(i) for i in range(3000)})])
    with pytest.warns(UserWarning, match="nearest key is 'key 2999'"):
        list(read_batches(path, {"key_2999": IDS}))
    write_records(path, [b""])
    with pytest.warns(UserWarning, match="they hold no feature"):
        list(read_batches(path, {"x": IDS}))


def test_no_warning_for_a_rare_key_a_part_of_a_pass_or_no_records(path):
    assert len(list(read_batches(path, {"clicks": IDS}, 30_000))) == 2
    batches = read_batches(path, {"clikcs": IDS})
    next(batches)
    batches.close()
    write_records(path, [])
    assert list(read_batches(path, {"clikcs": IDS})) == []
