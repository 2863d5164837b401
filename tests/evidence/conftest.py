import pytest


@pytest.fixture(autouse=True)
def empty_surroundings(tmp_path, monkeypatch):
    """No record is found but those that the test leaves."""
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    monkeypatch.delenv("TRACESYNC_RECORD", raising=False)
