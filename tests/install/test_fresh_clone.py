"""The scripts of bin/, in a fresh clone, for a user who is not root."""

import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def in_clone(repository):
    """Runs a command in the clone. Root hands it to `nobody`, with the system's Python in place of its own."""
    with tempfile.TemporaryDirectory() as home:
        clone = Path(home) / "tracesync"
        subprocess.run(["git", "clone", "--quiet", "--no-hardlinks", repository, clone], check=True)
        options = {"cwd": clone, "env": os.environ | {"HOME": home}}
        if os.geteuid() == 0:
            if not shutil.which("python3", path=os.defpath):
                pytest.skip("the system has no Python for other users")
            user = pwd.getpwnam("nobody")
            subprocess.run(["chown", "-R", f"{user.pw_uid}:{user.pw_gid}", home], check=True)
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            options["env"] |= {"PATH": os.defpath, "USER": user.pw_name, "LOGNAME": user.pw_name}
        yield lambda *command: subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def test_the_demo_sets_itself_up_and_leaves_the_clone_clean(in_clone):
    assert "injected" in in_clone("bin/demo")
    assert "report.html" in in_clone("ls", "demo-output")
    assert in_clone("git", "status", "--porcelain") == ""


def test_a_changed_header_recompiles_only_the_loops_that_use_it(in_clone):
    def compiled():
        return set(in_clone("find", "build/editable", "-name", "*.so", "-printf", "%f %T@\n").splitlines())

    in_clone("bin/test", "--version")
    before = compiled()
    in_clone("sh", "-c", "echo '# changed' >> tracesync/clocks/cursor.pxd")
    in_clone("bin/test", "--version")
    again = {line.split(".")[0] for line in compiled() - before}
    assert "map_loops" in again
    assert "libtracesync" not in again


def test_the_tests_pass(in_clone):
    assert " passed" in in_clone("bin/test")
