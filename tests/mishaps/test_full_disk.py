"""`fix` writes to a small file system, mounted in a namespace of the test's own, which needs no root."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.mishaps.folders import contents

DISK_BYTES = 32 * 2**20


class Disk:
    def __init__(self, point, holder):
        self.point, self._holder = point, holder
        self.seen = Path(f"/proc/{holder}/root{point}")
        """The same folder, for a process outside the namespace."""

    def run(self, command):
        enter = ["nsenter", f"--target={self._holder}", "--user", "--mount", "--preserve-credentials"]
        return subprocess.run([*enter, *command], capture_output=True, text=True, timeout=120)

    def free_bytes(self):
        return shutil.disk_usage(self.seen).free

    def leave_free(self, size):
        (self.seen / "ballast").unlink(missing_ok=True)
        (self.seen / "ballast").write_bytes(bytes(self.free_bytes() - size))


@pytest.fixture
def disk(tmp_path):
    script = f'mount -t tmpfs -o size={DISK_BYTES} tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("unshare or nsenter is absent")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user may not make a mount namespace")
        yield Disk(tmp_path, holder.pid)


def test_a_full_disk_gets_one_line_and_keeps_the_earlier_output(subject, disk):
    out, seen = disk.point / "out", disk.seen / "out"
    assert disk.run(subject.command(out)).returncode == 0
    needed = DISK_BYTES - disk.free_bytes()
    shutil.rmtree(seen)
    shutil.copytree(subject.earlier_out, seen)
    page = os.sysconf("SC_PAGE_SIZE")
    for free in (0, needed // 2, needed - 5 * page, needed - page):  # the last ones end within the small files
        disk.leave_free(free)
        result = disk.run(subject.command(out, "--force"))
        assert result.returncode == 2, result.stderr
        (line,) = result.stderr.splitlines()
        assert "space" in line
        assert str(disk.point) in line
        assert contents(seen) == contents(subject.earlier_out)
        assert {entry.name for entry in disk.seen.iterdir()} == {"out", "ballast"}
    disk.leave_free(needed + page)
    assert disk.run(subject.command(out, "--force")).returncode == 0
    assert contents(seen) == subject.whole
    assert contents(subject.trace) == subject.original
