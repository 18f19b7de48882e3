"""GRC's block ids, parameters and ports, saved flowgraphs, and the scripts that it generated."""

import json
import os
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
OUTPUTS = json.loads((HERE / "grc/outputs.json").read_text())


@pytest.fixture
def use_grc(run, tmp_path):
    """GRC keeps a cache in the home folder, so it gets an empty one."""
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    program = HERE / "programs/use_grc.py"
    return lambda *arguments: run(sys.executable, program, *arguments, env=os.environ | home)


def port_changes(stored, found):
    """A port is its key, domain, type, length and whether it is optional.

    A stream port's key is its position. A port may become optional, and a new one must be.
    """
    now = {port[0]: port for port in found}
    for port in stored:
        same = now.pop(port[0], None)
        if same is None or same[:4] != port[:4] or same[4] < port[4]:
            yield f"the port {port} is now {same}"
    yield from (f"the new port {port} must be connected" for port in now.values() if not port[4])


def block_changes(case, found):
    if found is None:
        yield "the block is gone"
        return
    defaults = case.get("defaults", {})
    for key, value in (defaults | case["given"]).items():
        if found["parameters"].get(key) != value:
            yield f"{key} is {found['parameters'].get(key)!r}, not {value!r}"
    if [key for key in found["parameters"] if key in defaults] != list(defaults):
        yield "the parameters are in another order"
    for side in ("inputs", "outputs"):
        yield from port_changes(case[side], found[side])


def test_each_block_keeps_its_parameters_and_ports(use_grc):
    use_grc("describe", HERE / "grc/blocks.json", "found.json")
    cases = json.loads((HERE / "grc/blocks.json").read_text())
    described = json.loads(Path("found.json").read_text())
    changes = [
        f"{case['id']} with {case['given']}: {change}"
        for case, found in zip(cases, described, strict=True)
        for change in block_changes(case, found)
    ]
    assert not changes, "\n".join(changes)


def check_script(run, script):
    run(sys.executable, script)
    expected = OUTPUTS[script.stem]
    assert {name: Path(name).read_bytes().hex() for name in expected} == expected


def test_the_saved_flowgraphs_generate_and_run(run, use_grc):
    """Between them, they hold every block."""
    use_grc("generate", *(HERE / f"grc/{name}.grc" for name in OUTPUTS))
    for name in OUTPUTS:
        check_script(run, Path(f"{name}.py"))


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_script_that_release_0_1_generated_runs(run, name):
    check_script(run, HERE / f"generated/{name}.py")
