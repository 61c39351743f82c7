import errno
import struct
from pathlib import Path

import numpy as np
import pytest

from svmstruct_py import InputError, learn, load
from svmstruct_py.data_formats.io.output import write_file
from svmstruct_py.data_formats.models.model_file import read_model, write_model


@pytest.fixture
def saved(write):
    model = learn([({1: 1.0}, 'é\n"x'), ({5: 2.0}, 7)], "multiclass")
    model.save("model")
    return model, Path("model").read_bytes()


def test_a_model_comes_back_whole(saved):
    model, loaded = saved[0], load("model")
    np.testing.assert_array_equal(loaded.w, model.w)
    assert (loaded.certificate, loaded.training) == (model.certificate, model.training)
    assert loaded.predict([{1: 1}, {5: 1}]) == ['é\n"x', 7]


def test_arrays_keep_their_shape_and_type(write):
    arrays = {
        "empty": np.empty((0, 3), np.int32),
        "scalar": np.array(2.5),
        "turned": np.arange(6, dtype=">i2").reshape(2, 3).T,
        "mask": np.array([True, False]),
    }
    write_model("model", {"a": 1}, arrays)
    document, found = read_model("model")
    assert document == {"a": 1}
    for name, array in arrays.items():
        np.testing.assert_array_equal(found[name], array.astype(array.dtype.name), strict=True)


@pytest.mark.parametrize(
    ("values", "n_bytes"),
    [
        *[([0, 255], 1), ([0, 256], 2), ([-1, 5], 2), ([2**32 - 1, 0], 4), ([2**32, 0], 8)],
        *[([-0.0, 2.0**-24], 2), ([65504.0, -1.5], 2), ([2.0**17, 1], 4), ([0.1, 1], 8)],
    ],
)
def test_numbers_take_no_more_room_than_they_need(values, n_bytes, write):
    array, document = np.tile(values, 5000), {"names": ["some text"] * 5000}
    write_model("model", document, {"a": array})
    assert 0 < Path("model").stat().st_size - n_bytes * len(array) < 1000
    assert read_model("model")[0] == document
    assert read_model("model")[1]["a"].tobytes() == array.tobytes()


def test_any_cut_or_changed_byte_is_refused(saved, write):
    data = saved[1]
    for at in range(len(data)):
        with pytest.raises(InputError, match="truncated" if at else "not a model"):
            load(write("cut", data[:at]))
        with pytest.raises(InputError, match=r"^changed: "):
            load(write("changed", data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]))


def test_a_newer_model_asks_for_an_upgrade(saved, write):
    with pytest.raises(InputError, match=r"(?s)newer format 3.*Upgrade"):
        load(write("newer", saved[1][:16] + struct.pack("<I", 3) + saved[1][20:]))


@pytest.mark.parametrize("change", [{"size_psi": 3}, {"state": {}}, {"problem": "os:system"}])
def test_a_model_that_contradicts_itself_is_refused(change, saved):
    document, arrays = read_model("model")
    write_model("model", document | change, arrays)
    with pytest.raises(InputError, match=r"^model: "):
        load("model")


def test_a_full_disk_leaves_the_old_file(write):
    def pieces():
        yield b"new"
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(InputError, match="No space left"):
        write_file(write("model", "old"), pieces())
    assert [path.read_text() for path in Path().iterdir()] == ["old"]
