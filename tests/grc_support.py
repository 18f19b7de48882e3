"""Loads and validates flowgraphs with GNU Radio Companion's own code, in this process."""

import functools
import inspect
import re
import tempfile
from pathlib import Path
from unittest import mock

import pytest
import yaml
from gnuradio import gr

from support import ROOT

DEFINITIONS = {
    definition["id"]: definition
    for definition in (yaml.safe_load(path.read_text()) for path in ROOT.glob("grc/*.block.yml"))
}
EXAMPLES = sorted(ROOT.glob("examples/*.grc"))


def grc_needs_prefix():
    """Returns whether GRC's Platform needs the argument `install_prefix`, as conda-forge's does."""
    core = pytest.importorskip("gnuradio.grc.core.platform")
    return "install_prefix" in inspect.signature(core.Platform.Config).parameters


@functools.cache
def platform():
    """Returns GRC's block library.

    Of the hundreds of stock blocks, it loads only those that the examples and tests use.
    """
    core = pytest.importorskip("gnuradio.grc.core.platform")
    used = {"options", "import_", "variable", "pad_source", "pad_sink", "blocks_file_sink"}
    used.update(*(re.findall(r"^  id: (\w+)", path.read_text(), re.M) for path in EXAMPLES))
    stock = [
        str(path)
        for path in Path(gr.prefix()).glob("share/gnuradio/grc/blocks/*.yml")
        if path.name.endswith(".domain.yml")
        or used.intersection(re.findall(r"^id: (\w+)", path.read_text(), re.M))
    ]
    prefix = {"install_prefix": gr.prefix()} if grc_needs_prefix() else {}
    loaded = core.Platform(version=gr.version(), prefs=gr.prefs(), **prefix)
    cache = core.Cache
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(core, "Cache", lambda _, **keys: cache(f"{folder}/cache.json", **keys)),
        mock.patch.object(loaded, "_docstring_extractor"),
    ):
        loaded.build_library([*stock, str(ROOT / "grc")])
    return loaded


def drawing_of(blocks, wires=""):
    """Returns the contents of a .grc file.

    `blocks` maps each name to a kind and its parameters. `wires` lists connections such as
    name:port>name:port, with spaces between.
    """
    options = {"id": "drawn", "generate_options": "no_gui", "run_options": "run"}
    return {
        "options": {"parameters": options, "states": {}},
        "blocks": [
            {
                "name": name,
                "id": f"qec_{kind}" if f"qec_{kind}" in DEFINITIONS else kind,
                "parameters": {key: str(value) for key, value in parameters.items()},
                "states": {"state": "enabled"},
            }
            for name, (kind, parameters) in blocks.items()
        ],
        "connections": [re.split("[:>]", wire) for wire in wires.split()],
        "metadata": {"file_format": 1},
    }


def opened(drawing):
    """Opens and validates a drawing, as the editor would."""
    graph = platform().make_flow_graph()
    has_bad_wires = graph.import_data(drawing)
    assert not has_bad_wires
    graph.validate()
    return graph


def errors_in(element):
    return "\n".join(element.get_error_messages())
