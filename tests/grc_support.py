"""GRC's core in this process."""

import functools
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


@functools.cache
def platform():
    """It has our blocks, and of the hundreds of stock ones only those that the examples use."""
    core = pytest.importorskip("gnuradio.grc.core.platform")
    used = {"options", "variable"}
    used.update(*(re.findall(r"^  id: (\w+)", path.read_text(), re.M) for path in EXAMPLES))
    stock = [
        str(path)
        for path in Path(gr.prefix()).glob("share/gnuradio/grc/blocks/*.yml")
        if path.name.endswith(".domain.yml")
        or used.intersection(re.findall(r"^id: (\w+)", path.read_text(), re.M))
    ]
    made = core.Platform(version=gr.version(), prefs=gr.prefs())
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(core.Constants, "CACHE_FILE", f"{folder}/cache.json"),
        mock.patch.object(made, "_docstring_extractor"),
    ):
        made.build_library([*stock, str(ROOT / "grc")])
    return made


def drawing_of(blocks, wires=""):
    """`blocks` has a kind and parameters for each name. A wire is name:port>name:port."""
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
    graph = platform().make_flow_graph()
    has_bad_wires = graph.import_data(drawing)
    assert not has_bad_wires
    graph.validate()
    return graph


def errors_in(element):
    return "\n".join(element.get_error_messages())
