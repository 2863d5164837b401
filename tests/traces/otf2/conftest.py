import shutil

import pytest

from tests.traces.otf2.everything import write_everything


@pytest.fixture(scope="session")
def _written_once(tmp_path_factory):
    return write_everything(tmp_path_factory.mktemp("everything"), rounds=1).parent


@pytest.fixture
def small(_written_once, tmp_path):
    """The anchor of a trace with one record of every kind, free to damage."""
    return shutil.copytree(_written_once, tmp_path / "in") / "traces.otf2"
