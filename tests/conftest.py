"""Fixtures that tests of every part use."""

import subprocess

import pytest
from hypothesis import settings

from tests.places import SHARED, TRACESYNC

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in `tmp_path`."""

    def run(*arguments, cwd=tmp_path, timeout=120, **options):
        command = [TRACESYNC, *map(str, arguments)]
        return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=timeout, **options)

    return run


@pytest.fixture(scope="session")
def shared_trace(tmp_path_factory):
    """Unpacks an archive of the shared traces by name, and returns its folder."""
    folder = tmp_path_factory.mktemp("shared")

    def unpack(name):
        if not (folder / name).exists():
            archive = next(SHARED.glob(f"traces/*/{name}.tar.xz"), None)
            if archive is None:
                pytest.skip("the shared traces are absent")
            subprocess.run(["tar", "--no-same-owner", "-xf", archive, "-C", folder], check=True)
        return folder / name

    return unpack
