"""`tracesync fix` on ovni traces, judged by true offsets and by ovni's own tools."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.mpi import build
from tests.ovni_writer import Event, read_clocks, read_events, write_table, write_trace

TRUE_AHEAD_NS = {"node01": 0, "node02": -82257 * 10**9, "node03": 958149 * 10**9, "node04": 183477 * 10**9}


@pytest.fixture
def fix(cli, tmp_path):
    def run(trace, *arguments, out="out"):
        done = cli("fix", trace, "-o", out, *arguments)
        assert done.returncode == 0, done.stderr
        return tmp_path / out

    return run


def shifts(trace, out):
    """By how much the events of each loom moved."""
    moved = {}
    for file in trace.rglob("stream.obs"):
        name = file.relative_to(trace)
        moved.setdefault(name.parts[0].removeprefix("loom."), set()).update(read_clocks(out / name) - read_clocks(file))
    return moved


def test_a_recorded_trace_moves_by_its_own_table(fix, shared_trace):
    trace = shared_trace("ovni-synced") / "ovni"
    assert shifts(trace, fix(trace)) == {"node01": {0}, "node02": {82257000002814}, "node03": {-958148999998588}}


def test_ovniemu_makes_the_same_of_the_output_as_of_the_trace_with_its_table(fix, shared_trace, trace, ovni_tool):
    shutil.copytree(shared_trace("ovni-synced") / "ovni", trace)
    out = fix(trace)
    for folder in (trace, out):
        ovni_tool("ovniemu", "-l", folder)
    assert (out / "thread.prv").read_bytes() == (trace / "thread.prv").read_bytes()


def test_a_recorded_trace_without_a_table_needs_one(cli, fix, shared_trace, tmp_path):
    trace = shared_trace("ovni-unsynced") / "ovni"
    refused = cli("fix", trace)
    assert refused.returncode == 2
    assert "node02" in refused.stderr
    table = write_table(tmp_path / "table", {host: -ahead for host, ahead in TRUE_AHEAD_NS.items()})
    assert shifts(trace, fix(trace, "--offsets", table)) == {host: {-ahead} for host, ahead in TRUE_AHEAD_NS.items()}


@pytest.fixture
def differently_spelt(trace):
    times = np.arange(2**55, 2**55 + 1000, 10)
    write_trace(trace, ["Alpha.0", "beta.example.org", "BETA.1"], [times, times + 10**14 + 1, times + 10**14 + 1])
    write_table(trace / "clock-offsets.txt", {"alpha.example.org": 0, "Beta": -(10**14) - 1, "idle": 5})
    return trace


def test_hosts_match_in_any_spelling_and_a_second_fix_changes_nothing(fix, differently_spelt):
    out = fix(differently_spelt)
    assert shifts(differently_spelt, out) == {
        "Alpha.0": {0},
        "beta.example.org": {-(10**14) - 1},
        "BETA.1": {-(10**14) - 1},
    }
    assert set().union(*shifts(out, fix(out, out="again")).values()) == {0}
    (out / "timeline.h5").unlink()
    assert set().union(*shifts(out, fix(out, out="bare")).values()) == {0}


def test_ovniemu_takes_the_output_however_the_hosts_were_spelt(fix, differently_spelt, ovni_tool):
    out = fix(differently_spelt)
    assert "WARN" not in ovni_tool("ovniemu", "-l", out).stderr
    clocks = [int(line.split()[0]) for line in ovni_tool("ovnidump", out).stdout.splitlines()]
    assert clocks == np.arange(2**55, 2**55 + 1000, 10).repeat(3).tolist()


def test_the_output_may_not_lie_in_a_linked_loom(cli, differently_spelt, tmp_path):
    loom = differently_spelt / "loom.BETA.1"
    loom.symlink_to(loom.rename(tmp_path / "elsewhere"))
    done = cli("fix", differently_spelt, "-o", "elsewhere/out")
    assert done.returncode == 2
    assert "inside the input" in done.stderr


@pytest.fixture
def run_traced(tmp_path, ovni_tool):
    """Runs a program that writes tmp_path/ovni through the real libovni, and returns its stream."""
    prefix = Path(shutil.which("ovniemu")).resolve().parent.parent
    flags = (f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lovni")
    program = build(("cc",), Path(__file__).with_name("traced.c"), "-Wall", "-Werror", *flags)

    def run(*arguments):
        subprocess.run([program, *arguments], cwd=tmp_path, env=os.environ | {"OVNI_TRACEDIR": "ovni"})
        return next(tmp_path.rglob("stream.obs")).relative_to(tmp_path / "ovni")

    return run


def test_a_trace_of_libovni_on_one_host_comes_out_the_same(fix, run_traced, trace, ovni_tool):
    name = run_traced()
    out = fix(trace)
    assert (out / name).read_bytes() == (trace / name).read_bytes()
    ovni_tool("ovniemu", "-l", out)


def test_the_trace_of_a_killed_program_is_salvaged(cli, fix, run_traced, trace, ovni_tool):
    name = run_traced("die")
    refused = cli("fix", trace)
    assert refused.returncode == 2
    assert f"{name}: " in refused.stderr
    assert "--salvage" in refused.stderr
    out, kept = fix(trace, "--salvage"), read_events(trace / name)
    assert read_events(out / name) == [*kept, Event("OHe", kept[-1].clock)]
    assert json.loads((out / name).with_suffix(".json").read_text())["ovni"]["salvaged"] == 1
    ovni_tool("ovniemu", out)
