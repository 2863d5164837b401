import errno
import random
import resource
import time
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests import analyses
from tracesync import TracesyncError
from tracesync.results import store
from tracesync.results.analysis import Member


def plain(value):
    """Comparable with ==, NaN included."""
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value) if field.name != "output"}
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, dict):
        return [(key, plain(item)) for key, item in value.items()]
    return [plain(item) for item in value] if isinstance(value, tuple) else value


@pytest.fixture
def file(tmp_path):
    store.save(analyses.small(), tmp_path / store.FILE_NAME)
    return tmp_path / store.FILE_NAME


@pytest.mark.parametrize(
    "analysis",
    [
        analyses.small(),
        analyses.analysis([analyses.clock(), None], sources=(), shift_ticks=2**62 + 1),
        analyses.with_rounds(analyses.analysis([analyses.clock()] * 6, analyses.HOSTILE, source="/a b/é\udc80")),
        replace(analyses.analysis([analyses.clock()]), members=(Member("", None, None, 0),)),
    ],
)
def test_an_analysis_comes_back_as_it_was_saved(analysis, file):
    store.save(analysis, file)
    loaded = store.load(file)
    assert plain(loaded) == plain(analysis)
    assert loaded.output == file.parent


def test_a_file_of_version_1_opens():
    loaded = store.load(Path(__file__).with_name("version-1.h5"))
    assert plain(loaded) == plain(analyses.small())


def test_equal_analyses_give_equal_bytes_at_another_time_and_place(file, tmp_path):
    time.sleep(1.1)  # HDF5's own timestamps count seconds
    store.save(replace(analyses.small(), output=tmp_path / "elsewhere"), tmp_path / "again.h5")
    assert (tmp_path / "again.h5").read_bytes() == file.read_bytes()


def test_a_newer_version_is_refused_by_name(file):
    with h5py.File(file, "r+") as root:
        root.attrs["version"] = store.VERSION + 1
    with pytest.raises(TracesyncError, match=r"version 2 is newer .* upgrade tracesync"):
        store.load(file)


@pytest.mark.parametrize("kind", ["empty", "text", "cut", "other hdf5"])
def test_a_foreign_file_gets_one_line(kind, file):
    file.write_bytes({"text": b"rank host\n" * 999, "cut": file.read_bytes()[:5000]}.get(kind, b""))
    if kind == "other hdf5":
        with h5py.File(file, "w") as root:
            root["pressure"] = [1.0]
    with pytest.raises(TracesyncError, match=r"^\S+timeline.h5: damaged, or not a timeline file; [^\n]+$"):
        store.load(file)


def test_a_changed_byte_is_noticed_or_harmless(file):
    whole, expected, chance, noticed = file.read_bytes(), plain(analyses.small()), random.Random(1), 0
    for _ in range(150):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] ^= chance.randrange(1, 256)
        file.write_bytes(damaged)
        try:
            assert plain(store.load(file)) == expected
        except TracesyncError:
            noticed += 1
    assert noticed > 50


def test_a_write_that_runs_out_of_room_is_an_os_error_that_names_the_file(file):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError) as failure:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            store.save(analyses.small(), file)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (failure.value.errno, failure.value.filename) == (errno.EFBIG, str(file))
