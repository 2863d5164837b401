"""A git repository of the project as it stands, uncommitted changes included."""

import shutil
import subprocess

import pytest

from tests.places import PROJECT


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    if not (shutil.which("git") and (PROJECT / ".git").exists()):
        pytest.skip("needs git and a checkout")
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "--git-dir", folder / ".git", "--work-tree", PROJECT]
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    subprocess.run([*git, "add", "--all"], cwd=PROJECT, check=True)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    subprocess.run([*git, *author, "commit", "--quiet", "--no-verify", "--message", "All"], cwd=PROJECT, check=True)
    subprocess.run(["git", "-C", folder, "reset", "--quiet", "--hard"], check=True)
    return folder
