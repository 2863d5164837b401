"""The sections that time `fix`, `check` and `report`."""

import json
import subprocess
from statistics import median
from timeit import repeat

import numpy as np

import tracesync
from tests.bench import commands
from tests.bench.commands import OUT, check, cp, fix, mpirun, otf2_copy
from tests.bench.inputs import otf2_trace, ovni_trace
from tests.places import TRACESYNC

LARGE, MEDIUM, SPREAD_THIN = 256_000_000, 64_000_000, 20_000_000
RANKS, MANY_RANKS = 8, 4096
LINEAR = "fix --model linear"


def _basics(trace):
    return {"cp -r": cp(trace), "otf2_copy": otf2_copy(trace), "fix": fix(trace)}


def _ratio(timings, one, other):
    return timings[one].seconds / timings[other].seconds


def _memory_goal(bench, name, timing, messages):
    bench.at_most(f"{name}: peak MB, 300 + 64 bytes a message", timing.peak_bytes / 1e6, 300 + 64e-6 * messages)


def _violations_goal(bench, name, out):
    found = json.loads(subprocess.run([TRACESYNC, "check", out, "--json"], stdout=subprocess.PIPE).stdout)
    bench.at_most(f"{name}: violations left", found["reversed"] + found["broken"], 0)


def large(bench):
    """Few long locations, through each interface."""
    with bench.input(otf2_trace, RANKS, bench.size(LARGE)) as trace:
        with bench.input(otf2_trace, RANKS, bench.size(LARGE // 10)) as tenth:
            others = {
                LINEAR: fix(trace, "--model", "linear"),
                "tracesync.fix() in Python": commands.python_fix(trace),
                "check": check(trace),
                "report": [TRACESYNC, "report", trace.path],
                "fix, a tenth of the events": fix(tenth),
            }
            timings = bench.compare(trace, _basics(trace) | others)
        with bench.result_of("fixed", fix(trace)) as place:
            _violations_goal(bench, "large", place / OUT)
    bench.at_least("large: speed of fix ÷ otf2_copy", _ratio(timings, "otf2_copy", "fix"), 2)
    bench.at_least(f"large: speed of {LINEAR} ÷ otf2_copy", _ratio(timings, "otf2_copy", LINEAR), 4)
    bench.at_most(f"large: time of {LINEAR} ÷ cp -r", _ratio(timings, LINEAR, "cp -r"), 2)
    bench.at_most("large: time of ten times the events", _ratio(timings, "fix", "fix, a tenth of the events"), 12)
    bench.at_most(f"large: peak MB of {LINEAR}", timings[LINEAR].peak_bytes / 1e6, 300)
    _memory_goal(bench, "large", timings["fix"], trace.messages)


def workers(bench):
    """The large trace under mpirun, and whether all ways write the same bytes."""
    one, two = "mpirun -n 1 fix --jobs 1", "mpirun -n 2 fix --jobs 1"
    with bench.input(otf2_trace, RANKS, bench.size(LARGE)) as trace:
        ways = {name: [*mpirun(count), *fix(trace, "--jobs", 1)] for count, name in ((1, one), (2, two))}
        checking = {"mpirun -n 2 check --jobs 1": check(trace, "--jobs", 1, launcher=mpirun(2))}
        timings = bench.compare(trace, ways | checking)
        differing = 0
        with bench.result_of("reference", fix(trace)) as reference:
            for command in (*ways.values(), fix(trace, "--jobs", 3)):
                with bench.result_of("other", command) as other:
                    differing += subprocess.run(["diff", "-rq", reference, other]).returncode != 0
    bench.at_least("workers: speed of 2 ÷ 1", _ratio(timings, one, two), 1.5)
    bench.at_most("workers: outputs that differ, of 1 and 2 workers and 3 threads", differing, 0)


def mixes(bench):
    """Few messages, many messages, and many collectives."""
    for name, percent, events_per_allreduce in (
        ("1% messages", 1, 1000),
        ("50% messages", 50, 1000),
        ("collectives", 0, 20),
    ):
        with bench.input(otf2_trace, RANKS, bench.size(MEDIUM), percent, events_per_allreduce) as trace:
            timings = bench.compare(trace, _basics(trace))
        # A rank's part in a collective counts as a message.
        _memory_goal(bench, name, timings["fix"], trace.messages + trace.events // events_per_allreduce)


def many(bench):
    """Very many short locations, with 256 open files allowed."""
    ranks, events = MANY_RANKS // (16 if bench.quick else 1), bench.size(SPREAD_THIN)
    smaller, page = "fix, a tenth of the ranks", "report --html, of the output"
    with (
        bench.input(otf2_trace, ranks, events) as trace,
        bench.input(otf2_trace, ranks // 10, events // 10) as tenth,
        bench.result_of("fixed", commands.with_few_files(fix(trace))) as place,
    ):
        others = {
            "fix": commands.with_few_files(fix(trace)),
            smaller: fix(tenth),
            "check": commands.with_few_files(check(trace)),
            page: [TRACESYNC, "report", place / OUT, "--html", "report.html"],
        }
        timings = bench.compare(trace, _basics(trace) | others)
        _violations_goal(bench, "many", place / OUT)
        with bench.result_of("page", others[page]) as folder:
            bench.at_most("many: MB of the HTML report", (folder / "report.html").stat().st_size / 1e6, 10)
    bench.at_most("many: seconds for the HTML report", timings[page].seconds, 5)
    bench.at_most("many: time of fix ÷ otf2_copy", _ratio(timings, "fix", "otf2_copy"), 3)
    bench.at_most("many: time of ten times the ranks", _ratio(timings, "fix", smaller), 12)
    _memory_goal(bench, "many", timings["fix"], trace.messages)


def ovni(bench):
    """An ovni trace with an offset table."""
    with bench.input(ovni_trace, RANKS, bench.size(LARGE)) as trace:
        timings = bench.compare(trace, {"cp -r": cp(trace), "fix": fix(trace)})
    bench.at_most("ovni: time of fix ÷ cp -r", _ratio(timings, "fix", "cp -r"), 2)
    _memory_goal(bench, "ovni", timings["fix"], 0)


def peers(bench):
    """The otf2 Python package, and Scalasca where it is on PATH."""
    with bench.input(otf2_trace, RANKS, max(bench.size(500_000), 10_000)) as trace:
        bench.compare(trace, _basics(trace) | {"copy with the otf2 package": commands.bindings_copy(trace)})
    with bench.input(otf2_trace, RANKS, bench.size(MEDIUM)) as trace:
        if scalasca := commands.scalasca(trace):
            runs = max(1, bench.runs // 3)  # one takes about a minute
            timings = bench.compare(f"{trace}; runs: {runs}", _basics(trace) | {"Scalasca": scalasca}, runs)
            bench.at_least("peers: speed of fix ÷ Scalasca", _ratio(timings, "Scalasca", "fix"), 10)
        else:
            print(f"\nScalasca is left out: {commands.SCALASCA} or its mpirun is not on PATH.")


def start(bench):
    """A tiny trace, the commands that must start at once, and `Timeline.to_global`."""
    prompt = {"--help": ["--help"], "preload": ["preload"], "run -- true": ["run", "--", "true"]}
    with bench.input(otf2_trace, RANKS, 10_000) as trace, bench.result_of("fixed", fix(trace)) as place:
        timed = {"fix": fix(trace), "check": check(trace), "report, of the output": [TRACESYNC, "report", place / OUT]}
        timed |= {name: [TRACESYNC, *arguments] for name, arguments in prompt.items()}
        timings = bench.compare(trace, timed, runs=3 * bench.runs)
        timeline = tracesync.Timeline.load(place / OUT)
    bench.at_most("start: seconds to fix 10k events", timings["fix"].seconds, 0.6)
    for name in prompt:
        bench.at_most(f"start: seconds for {name}", timings[name].seconds, 0.1)
    ticks = np.linspace(1e12, 2.1e12, bench.size(20_000_000)).astype(np.int64)  # all that the generator's clocks show
    seconds = median(repeat(lambda: timeline.to_global(RANKS - 1, ticks), number=1, repeat=bench.runs))
    bench.at_least("to_global: million times a second", len(ticks) / seconds / 1e6, 50)
