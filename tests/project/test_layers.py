"""Checks every #include against the table in docs/architecture.md."""

import re

import pytest

from support import ROOT

MAY_USE = {
    "gpu": {"cuda"},
    "kernels": {"gpu", "cuda", "volk"},
    "stream": {"gpu", "gnuradio"},
    "ring": {"gpu", "cuda"},
    "model": {"gpu", "cuda", "stim"},
    "decode": {"gpu", "cuda", "model", "pymatching", "hwy"},
    "service": {"gpu", "cuda", "ring", "model", "decode"},
    "blocks": {"gpu", "kernels", "stream", "ring", "model", "decode", "service", "gnuradio"},
    "server": {"gpu", "stream", "ring", "model", "decode", "service", "blocks", "gnuradio"},
    "stress": {"gpu", "cuda", "kernels", "stream", "ring", "model", "blocks", "gnuradio"},
}
OUTSIDE = {"cuda", "volk", "gnuradio", "stim", "pymatching", "hwy"}
PRIVATE, PUBLIC = ROOT / "lib", ROOT / "include/gnuradio/qec"
SOURCES = [
    path
    for top in (PRIVATE, PUBLIC)
    for path in sorted(top.glob("*/**/*"))
    if path.suffix in (".h", ".cc", ".cu", ".cuh")
]


def includes(path):
    return re.findall(r'^\s*#\s*include\s*[<"](.+)[>"]', path.read_text(), re.MULTILINE)


def owner(include):
    if include == "cuda/atomic":  # only nvcc sees it
        return None
    name = re.split(r"[/_.]", include.removeprefix("gnuradio/qec/"))[0]
    return name if name in OUTSIDE or name in MAY_USE else None


def reached(path):
    """The layers and libraries that a file includes, directly or through our headers."""
    owners = set()
    for include in includes(path):
        owners.add(owner(include))
        for header in (PRIVATE / include, ROOT / "include" / include):
            if header.is_file():
                owners |= reached(header)
    return owners


@pytest.mark.parametrize("layer", MAY_USE)
def test_a_layer_includes_only_what_it_may_use(layer):
    files = [path for path in SOURCES if {PRIVATE / layer, PUBLIC / layer} & set(path.parents)]
    assert files
    for path in files:
        assert reached(path) - {None, layer} <= MAY_USE[layer], path


def test_the_ring_layer_never_says_decoder():
    files = [path for path in SOURCES if {PRIVATE / "ring", PUBLIC / "ring"} & set(path.parents)]
    assert files
    assert [path for path in files if re.search("decod|syndrome", path.read_text(), re.I)] == []


def test_every_folder_is_a_layer():
    folders = {path.name for top in (PRIVATE, PUBLIC) for path in top.iterdir() if path.is_dir()}
    assert folders == set(MAY_USE)


def test_nvcc_never_sees_gnuradio():
    kernels = [path for path in SOURCES if path.suffix == ".cu"]
    assert kernels
    assert [path for path in kernels if "gnuradio" in reached(path)] == []


def test_installed_headers_need_nothing_private():
    for path in PUBLIC.rglob("*.h"):
        assert not reached(path) & {"stim", "pymatching"}, path
        assert not [each for each in includes(path) if (PRIVATE / each).exists()], path
