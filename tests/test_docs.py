"""The commands that the README and the docs show. Each is parsed, and run if its programs are on this machine."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.mpi import find_mpi, launch
from tests.ovni_writer import write_large_trace, write_table
from tests.places import PROJECT, SAMPLES, TRACESYNC
from tracesync.cli import COMMANDS, _parse

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
MOST_RANKS = 2
# What a line may start. Installing, bin/, batch systems and tracers have tests of their own.
RUNNABLE = {"tracesync", "mpirun", "mpirun.openmpi", "mpiexec", "ovniemu", "otf2-print", "export"}
OTHER_MACHINES = re.compile(r" -(H|f|-?host\w*|-?machinefile|-probe-interface)\b|SLURM_")
COMMAND = re.compile(rf"(?<![\w./-])tracesync +((?:{'|'.join(COMMANDS)})\b[^|;&>)`\n]*)")


def on_each_page(test):
    return pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)(test)


def shell_lines(page):
    """The lines of the page's `sh` blocks and the `$ ` lines of its `console` blocks, without comments."""
    for kind, block in re.findall(r"^```(sh|bash|console)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        for line in block.replace("\\\n", " ").splitlines():
            command = re.sub(r"(^|\s)#.*", "", line.removeprefix("$ ")).strip()
            if command and (kind != "console" or line.startswith("$ ")):
                yield command


def program_of(line):
    without_settings = re.sub(r"""^(\w+=(\$\(.*?\)|".*?"|\S)*\s*)+""", "", line)
    return (without_settings.split() or ["export"])[0]


def can_run(line):
    programs = [program_of(line), *re.findall(r" -- +(\S+)", line)]
    tools = os.pathsep.join([str(TRACESYNC.parent), *os.get_exec_path()])
    found = (
        name in RUNNABLE and shutil.which(name, path=tools) for name in programs if name not in ("export", "./app")
    )
    return all(found) and not OTHER_MACHINES.search(line)


@on_each_page
def test_every_command_shown_is_accepted_by_the_parser(page):
    for line in shell_lines(page):
        for arguments in COMMAND.findall(line):
            assert _parse(shlex.split(arguments)).execute


@on_each_page
def test_every_option_named_with_a_command_exists(page, capsys):
    for arguments in COMMAND.findall(page.read_text()):
        with pytest.raises(SystemExit):
            _parse([arguments.split()[0].rstrip(".,:"), "--help"])
        known = set(re.findall(r"--[\w-]+", capsys.readouterr().out))
        assert set(re.findall(r"--\w[\w-]*", re.split(r" -- | #", arguments)[0])) <= known, arguments


@on_each_page
def test_every_link_within_the_project_leads_somewhere(page):
    for target, heading in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """A real job's trace and its record."""
    folder = tmp_path_factory.mktemp("demo")
    subprocess.run([sys.executable, SAMPLES / "demo.py", "-o", folder], check=True, capture_output=True)
    return folder


def provide_inputs(line, folder, demo):
    """Stands in for the files that a line reads, and that its reader would have from a tracer or an earlier step."""
    for arguments in COMMAND.findall(line):
        args = _parse(shlex.split(arguments))
        source = getattr(args, "trace", None) or getattr(args, "source", None)
        if (name := getattr(args, "offsets", None)) and not (folder / name).exists():
            write_table(folder / name, {"node1": 0, "node2": -4_000_000, "node3": 3_000_000, "node4": -7_000_000})
        if source and not (path := folder / source).exists():
            _provide_trace(path, demo)
        if arguments.startswith(("fix", "report")) and getattr(args, "record", None):
            shutil.copytree(demo / "tracesync-records", folder / args.record, dirs_exist_ok=True)


def _provide_trace(path, demo):
    if "ovni" in path.name:
        write_large_trace(path, 1000)
    elif "record" in path.name:
        shutil.copytree(demo / "tracesync-records", path)
    else:
        place, name = (path.parent, path.stem) if path.suffix == ".otf2" else (path, "traces")
        shutil.copytree(demo / "trace/traces", place / name)
        for suffix in (".otf2", ".def"):
            shutil.copy(demo / f"trace/traces{suffix}", place / f"{name}{suffix}")


@pytest.mark.parametrize("page", [page for page in PAGES if any(map(can_run, shell_lines(page)))], ids=lambda p: p.name)
def test_the_commands_of_a_page_work_in_their_order(page, demo, tmp_path):
    exports = []
    for line in filter(can_run, shell_lines(page)):
        if program_of(line) == "export":
            exports.append(line)
            continue
        mpi = find_mpi("openmpi4" if " -x " in line else "mpich5")  # only Open MPI has -x
        (tmp_path / "app").unlink(missing_ok=True)
        (tmp_path / "app").symlink_to(mpi.compile(SAMPLES / "ring.c"))
        provide_inputs(line, tmp_path, demo)
        if line.startswith("tracesync fix") and "--force" not in line:
            line += " --force"  # a page may show two ways to write one output
        launcher = shlex.join(map(str, mpi.launcher(MOST_RANKS)))
        line = re.sub(r"\bmpi(run|exec) -np? \d+", lambda _, launcher=launcher: launcher, line)
        path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])}
        done = launch(["bash", "-o", "pipefail", "-ec", "\n".join([*exports, line])], tmp_path, mpi, environment=path)
        assert done.returncode in ((0, 1) if line.startswith("tracesync check") else (0,)), f"{line}\n{done.stderr}"
        assert "Traceback" not in done.stderr
