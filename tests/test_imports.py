"""Imports flow one way, so that each part can be read without those above it."""

import ast
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

from tests.places import PROJECT

PACKAGE = PROJECT / "tracesync"
LAYERS = [
    {"errors", "saving"},
    {"clocks"},
    {"causality"},
    {"traces", "record"},
    {"evidence"},
    {"results"},
    {"reports", "work"},
    {"analyse", "fix", "check", "report", "simulate"},
    {"cli"},
]
PIPELINE = LAYERS[-2]
ALLOWED = {part: {part}.union(*LAYERS[:level]) for level, layer in enumerate(LAYERS) for part in layer}
for part in PIPELINE:
    ALLOWED[part] |= PIPELINE
for part in ("report", "simulate"):
    ALLOWED[part].remove("work")
ALLOWED["__init__"] = ALLOWED["fix"]
ALLOWED["__main__"] = {"cli"}


def module_name(file):
    return ".".join(file.relative_to(PROJECT).with_suffix("").parts)


def imports_of(file):
    """Every dotted name that a file imports, at any depth, with Cython's cimports."""
    text = file.read_text()
    if file.suffix == ".pxd":
        lines = [line for line in text.splitlines() if "cimport " in line and line.startswith(("from ", "cimport "))]
        text = "\n".join(line.replace("cimport ", "import ").replace("(", "*#") for line in lines)
    package = module_name(file).rpartition(".")[0]
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name.removeprefix("cython.cimports.") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}".removeprefix("cython.cimports.") for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    """Pairs of a module of the package and a name that it imports."""
    files = [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.pxd")]
    return sorted((module_name(file), name) for file in files for name in imports_of(file))


@pytest.fixture(scope="module")
def inner(imports):
    return [(module, name) for module, name in imports if name.startswith("tracesync.")]


def part_of(name):
    return name.split(".")[1]


def test_each_part_imports_only_the_parts_below_it(inner):
    assert len(inner) > 100
    assert [pair for pair in inner if part_of(pair[1]) not in ALLOWED[part_of(pair[0])]] == []


def test_no_parts_import_each_other(inner):
    graph = TopologicalSorter()
    for module, name in inner:
        if part_of(module) != part_of(name):
            graph.add(part_of(module), part_of(name))
    order = list(graph.static_order())  # raises on a cycle, and names it
    assert order.index("errors") < order.index("cli")


def test_only_traces_knows_a_trace_format(inner):
    formats = ("tracesync.traces.otf2", "tracesync.traces.ovni")
    assert [pair for pair in inner if pair[1].startswith(formats) and part_of(pair[0]) != "traces"] == []


def test_every_library_imported_is_declared(imports):
    declared = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
    libraries = {line.split(">")[0] for line in declared}
    built_in = {"tracesync", "cython", "libc", "posix", "cpython", *sys.stdlib_module_names}
    assert {name.split(".")[0] for _, name in imports} - built_in - {"markupsafe"} <= libraries  # Jinja2's own
