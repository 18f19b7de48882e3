"""Loads blocks or flowgraphs with GNU Radio Companion's core, which needs a process of its own.

`use_grc.py describe IN OUT` reads a JSON list of blocks, and writes their parameters and ports.
`use_grc.py generate FILE...` writes each flowgraph's script into the current folder.
"""

import json
import os
import sys
from pathlib import Path

from gnuradio import gr
from gnuradio.grc.core.platform import Platform


def load_platform():
    """Of the hundreds of stock blocks, it loads only the few that every flowgraph needs."""
    stock = Path(gr.prefix(), "share/gnuradio/grc/blocks")
    paths = [*stock.glob("*.domain.yml"), stock / "options.block.yml", stock / "variable.block.yml"]
    ours = filter(None, os.environ["GRC_BLOCKS_PATH"].split(os.pathsep))
    platform = Platform(version=gr.version(), prefs=gr.prefs())
    platform.build_library([*map(str, paths), *ours])
    return platform


def describe(platform, case):
    def entry(name, kind, parameters):
        return {"name": name, "id": kind, "parameters": parameters, "states": {"state": "enabled"}}

    graph = platform.make_flow_graph()
    model = entry("model", "qec_model", {"source": "circuit", "path": case["circuit"]})
    graph.import_data(
        {
            "options": {"parameters": {"id": "one", "generate_options": "no_gui"}, "states": {}},
            "blocks": [model, entry("tested", case["id"], case["given"])],
            "connections": [],
            "metadata": {"file_format": 1},
        }
    )
    block = graph.get_block("tested")
    if block.is_dummy_block:
        return None

    def ports(active):
        return [[p.key, p.domain, p.dtype, p.vlen, bool(p.optional)] for p in active]

    return {
        "parameters": {key: each.get_value() for key, each in block.params.items()},
        "inputs": ports(block.active_sinks),
        "outputs": ports(block.active_sources),
    }


def generate(platform, path):
    graph = platform.make_flow_graph()
    has_bad_connections = graph.import_data(platform.parse_flow_graph(path))
    graph.validate()
    if has_bad_connections or not graph.is_valid():
        sys.exit(f"{path} is not valid: {graph.get_error_messages()}")
    platform.Generator(graph, os.getcwd()).write()


def main(action, *paths):
    platform = load_platform()
    if action == "describe":
        cases = json.loads(Path(paths[0]).read_text())
        Path(paths[1]).write_text(json.dumps([describe(platform, case) for case in cases]))
    else:
        for path in paths:
            generate(platform, path)


if __name__ == "__main__":
    main(*sys.argv[1:])
