"""Checks every #include against the table of layers in docs/architecture.md. It needs no build."""

import functools
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PRIVATE, PUBLIC = ROOT / "lib", ROOT / "include/gnuradio/qec"
SOURCES = [
    path
    for top in (PRIVATE, PUBLIC)
    for path in sorted(top.rglob("*"))
    if path.suffix in (".h", ".cc", ".cu", ".cuh") and path != PUBLIC / "api.h"
]
# The libraries that the table restricts, with a pattern for the start of their headers' names.
LIBRARIES = {
    "CUDA": r"(?!cuda/atomic$)(cuda|cub/|cufft|cooperative_groups|nvrtc|thrust/)",
    "GNU Radio": r"gnuradio/|pmt/",
    "Stim": r"stim[/.]",
    "PyMatching": r"pymatching/",
    "Highway": r"hwy/",
    "VOLK": r"volk/",
    "yaml-cpp": r"yaml-cpp/",
}


def read_table():
    """Maps each folder in the table, in order, to the entries of its column "May include"."""
    page = (ROOT / "docs/architecture.md").read_text()
    rows = page.split("| Folder | Job | May include |\n")[1].split("\n\n")[0].splitlines()[1:]
    table = {}
    for row in rows:
        folders, _, entries = (cell.strip() for cell in row.replace("`", "").split("|")[1:-1])
        for folder in folders.split(", "):
            assert folder not in table, f"{folder} has two rows"
            table[folder] = entries.split(", ") if entries else []
    return table


TABLE = read_table()


def folder_of(path):
    """The table's name for a file's folder, such as "gpu/cuda", or "qec/gpu" if it is installed."""
    top = PRIVATE if path.is_relative_to(PRIVATE) else PUBLIC.parent
    return path.parent.relative_to(top).as_posix()


def layer_of(folder):
    return folder.removeprefix("qec/").split("/")[0]


def expanded(entry):
    """The folders or the library that an entry of the table stands for."""
    if entry.endswith("/*"):
        return {folder for folder in TABLE if f"{folder}/".startswith(entry.removesuffix("*"))}
    return {entry}


def allowed(folder):
    """The folders and libraries that a folder may include. "qec" is the folder of api.h."""
    names = {folder, "util", "qec"}.union(*map(expanded, TABLE[folder]))
    if not folder.startswith("qec/"):
        names = names.union(*(expanded(f"qec/{name.split('/')[0]}/*") for name in names))
    return names


def files_in(*entries):
    folders = set().union(*map(expanded, entries))
    files = [path for path in SOURCES if folder_of(path) in folders]
    assert files, entries
    return files


@functools.cache
def includes(path):
    """The paths of our own headers that a file includes, and the restricted libraries' names."""
    headers, libraries = set(), set()
    for name in re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', path.read_text(), re.MULTILINE):
        candidates = (path.parent / name, PRIVATE / name, ROOT / "include" / name)
        if header := next((each for each in candidates if each.is_file()), None):
            headers.add(header.resolve())
        else:
            libraries |= {each for each, pattern in LIBRARIES.items() if re.match(pattern, name)}
    return headers, libraries


def reached(path):
    """The folders and libraries that a file includes, directly or through our headers."""
    seen, pending, names = {path}, [path], set()
    while pending:
        headers, libraries = includes(pending.pop())
        names |= libraries | set(map(folder_of, headers))
        pending += headers - seen
        seen |= headers
    return names


def test_the_table_has_every_folder_and_no_other():
    assert set(map(folder_of, SOURCES)) == set(TABLE)


@pytest.mark.parametrize("folder", TABLE)
def test_a_folder_includes_only_what_its_row_allows(folder):
    for path in files_in(folder):
        headers, _ = includes(path)
        used = set(map(folder_of, headers)) | (reached(path) & set(LIBRARIES))
        assert used - allowed(folder) == set(), path


def test_a_row_names_only_libraries_and_folders_of_its_own_layer_or_one_above():
    layers = [layer_of(folder) for folder in TABLE]
    for folder, entries in TABLE.items():
        for entry in set(entries) - set(LIBRARIES):
            assert expanded(entry) & set(TABLE), (folder, entry)
            assert layers.index(layer_of(entry)) <= layers.index(layer_of(folder)), (folder, entry)


@pytest.mark.parametrize(("stage", "other"), [("bp", "osd"), ("osd", "bp")])
def test_bp_and_osd_do_not_reach_each_other(stage, other):
    forbidden = expanded(f"decode/{other}/*")
    assert [path for path in files_in(f"decode/{stage}/*") if reached(path) & forbidden] == []


def test_the_ring_layer_never_says_decoder():
    files = files_in("ring/*", "qec/ring/*")
    assert [path for path in files if re.search("decod|syndrome", path.read_text(), re.I)] == []


def test_the_layers_of_the_wheel_use_only_its_one_kernel():
    for path in files_in("util", "gpu/*", "model/*", "decode/*", "pipeline"):
        kernels = {header.name for header in includes(path)[0] if folder_of(header) == "kernels"}
        assert kernels <= {"parity_map.h"}, path


def test_nvcc_never_sees_gnuradio():
    kernels = [path for path in SOURCES if path.suffix == ".cu"]
    assert kernels
    assert [path for path in kernels if "GNU Radio" in reached(path)] == []


def test_installed_headers_need_nothing_private():
    for path in PUBLIC.rglob("*.h"):
        headers, _ = includes(path)
        assert not reached(path) & {"Stim", "PyMatching"}, path
        assert [header for header in headers if header.is_relative_to(PRIVATE)] == [], path
