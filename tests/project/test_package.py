"""Tests the installed package, modules that are built against it, and the example scripts."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import sinter
from gnuradio import qec
from server_support import identity, write_config

from support import ROOT, gr_qec


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """A temporary prefix into which the build has been installed."""
    tmp_path = tmp_path_factory.mktemp("installed")
    if not (ROOT / "build/cmake_install.cmake").exists():
        pytest.skip("there is no build tree to install from")
    output_of("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "prefix")
    return tmp_path / "prefix"


def build_against(prefix, source):
    """Builds a CMake project against the prefix, and returns its build folder."""
    build = prefix.parent / source.name
    found = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DPython_EXECUTABLE={sys.executable}"]
    output_of("cmake", "-G", "Ninja", "-S", source, "-B", build, *found)
    output_of("cmake", "--build", build)
    return build


def installed(prefix, *others):
    """Returns an environment in which Python finds the prefix's package, and `others`."""
    (packages,) = prefix.glob("lib/python*/*-packages")
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [packages, *others]))}


def test_the_installed_package_serves_cmake_python_and_grc(prefix):
    build = build_against(prefix, ROOT / "tests/project/consumer")
    assert "1234 shots, 0 mistakes" in output_of(build / "consumer")
    bare = os.environ | {"PYTHONPATH": "", "GRC_BLOCKS_PATH": ""}
    assert "relay_bp" in output_of(prefix / "bin/gr-qec", "info", env=bare)
    needs = json.loads(output_of(prefix / "bin/gr-qec", "info", "--json", env=bare))["grc_needs"]
    assert needs["GRC_BLOCKS_PATH"] == str(prefix / "share/gnuradio/grc/blocks")
    assert "It finds the blocks" in output_of(prefix / "bin/gr-qec", "info", env=bare | needs)
    opening = "from gnuradio import qec; print(qec.ring_transport('udp').endpoint())"
    assert "transport=udp" in output_of(sys.executable, "-c", opening, env=installed(prefix))
    config = write_config(prefix, [identity()])
    assert "READY" in output_of(prefix / "bin/decoding_server", f"--config={config}", "--timeout=1")
    assert (prefix / "share/gnuradio/grc/blocks/qec_gpu.domain.yml").exists()


def test_an_outside_module_adds_a_block_a_device_function_and_a_decoder(prefix, device, tmp_path):
    source = ROOT / "examples/outside_module"
    build = build_against(prefix, source)
    environment = installed(prefix, build)
    said = output_of(sys.executable, source / "count_fired.py", device, env=environment)
    assert re.search(rf"[1-9][\d.]+ detectors fire in a shot, counted on {device}", said)
    said = output_of(sys.executable, source / "count_over_a_ring.py", device, env=environment)
    assert "calls=5000" in said

    output_of("cmake", "--install", build)
    environment["PATH"] = f"{prefix}/bin:{environment['PATH']}"
    use_the_greedy_decoder(
        lambda *command: output_of(*command, env=environment, cwd=tmp_path), tmp_path
    )
    shutil.rmtree(prefix / "lib/gnuradio-qec/decoders")
    assert "greedy" not in output_of("gr-qec", "info", env=environment)
    environment["GR_QEC_DECODER_PATH"] = str(build / "decoders")
    assert "max_steps=100" in output_of("gr-qec", "info", env=environment)


def use_the_greedy_decoder(run, folder):
    """Uses the example's plug-in from the command, from Python, from sinter and in the server."""
    circuit = qec.circuit.builtin("repetition", distance=5, p=0.01)
    (folder / "a.stim").write_text(circuit.text())
    (folder / "a.dem").write_text("error(0.1) D0 L0\nerror(0.1) D0 D1\nerror(0.1) D1")
    (folder / "a.01").write_text("10\n11\n01\n")
    decode = ("gr-qec", "decode", "--dem", "a.dem", "--in", "a.01", "--in_format", "01")
    assert run(*decode, "--decoder", "greedy").split() == ["1", "0", "0"]
    assert run(*decode, "--decoder", "greedy", "--decoder_arg", "max_steps=0") == "0\n" * 3

    script = "from gnuradio import qec; d = qec.Decoder('a.dem', 'greedy'); "
    said = run(sys.executable, "-c", script + "print(*d.decode([1, 1], return_errors=True))")
    assert said == "[0] [0 1 0]\n"

    names = ["gr-qec-greedy", "gr-qec-greedy-sampler"]
    run(
        *("sinter", "collect", "--circuits", "a.stim", "--decoders", *names, "--max_shots", "5000"),
        *("--custom_decoders_module_function", "gnuradio.qec:sinter_decoders", "--processes", "1"),
        *("--save_resume_filepath", "a.csv"),
    )
    stats = sinter.read_stats_from_csv_files(folder / "a.csv")
    assert [0 < each.errors < 1500 for each in stats] == [True, True]

    (folder / "a.yaml").write_text("decoders: [{id: 0, type: greedy, dem: a.dem}]")
    script = """
import subprocess
from gnuradio import qec
with subprocess.Popen(["decoding_server", "--config=a.yaml"], stdout=-1, text=True) as server:
    ready = next(line for line in server.stdout if "READY" in line)
    client = qec.decoder_client("transport=udp port=" + ready.split("port=")[1].split()[0])
    client.enqueue(0, [1, 0])
    print(client.get_corrections(0, 1))
    server.terminate()
    server.communicate()
"""
    assert "[1]" in run(sys.executable, "-c", script)


@pytest.mark.parametrize(("name", "why"), [("absent", "does not exist"), ("a.so", "a.so")])
def test_a_broken_plug_in_is_named_and_spares_our_decoders(tmp_path, name, why):
    (tmp_path / "a.so").write_text("not a library")
    options = {"env": os.environ | {"GR_QEC_DECODER_PATH": str(tmp_path / name)}}
    sampling = ("decode", "--circuit", "repetition", "--shots", 1)
    assert gr_qec(*sampling, **options).returncode == 0
    done = gr_qec(*sampling, "--decoder", "greedy", **options)
    assert (done.returncode, why in done.stderr) == (2, True)


def test_the_installed_package_has_a_stub_with_real_types(prefix):
    (packages,) = prefix.glob("lib/python*/*-packages")
    stubs = [packages / "gr_qec/_native.pyi", packages / "gnuradio/qec/qec_python.pyi"]
    assert all(path.with_name("py.typed").exists() for path in stubs)
    public = {
        node.name: node
        for path in stubs
        for node in ast.parse(path.read_text()).body
        if getattr(node, "name", None) in qec.__all__
    }
    assert public.keys() == {name for name in qec.__all__ if hasattr(qec.qec_python, name)}
    for name, definition in public.items():
        # Only pickle calls __setstate__, whose argument pybind11 gives no way to name.
        definition.body = [x for x in definition.body if getattr(x, "name", "") != "__setstate__"]
        for node in ast.walk(definition):
            # pybind11 numbers unnamed arguments, and the generator turns C++ types into "...".
            if isinstance(node, ast.arg) and node.arg not in ("self", "kwargs"):
                assert not re.fullmatch(r"arg\d+", node.arg), name
                assert "..." not in ast.unparse(node.annotation), (name, node.arg)
            elif isinstance(node, ast.FunctionDef):
                assert "..." not in ast.unparse(node.returns), (name, node.name)
    assert re.search(r"def __init__\(self, model: \S+, name: str", ast.unparse(public["decoder"]))


def test_a_flowgraph_spans_two_processes():
    said = output_of(sys.executable, ROOT / "examples/two_processes.py")
    assert 500 < int(re.search(r"shots=200000, mistakes=(\d+)", said)[1]) < 900


def test_the_demo_decodes():
    report = output_of(sys.executable, ROOT / "examples/demo.py")
    assert float(re.search(r"failure rate (\S+)", report)[1]) < 0.002
