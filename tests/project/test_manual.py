"""The manual's examples, run as they are written, and its links."""

import math
import re
import shlex
import sys

import pytest
import sinter
from server_support import server
from window_support import memory

from gr_qec.cli import parse_arguments
from support import ROOT, output_of

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / f"{page}.md").read_text(), re.DOTALL)


def test_the_readmes_array_example_runs(tmp_path):
    said = output_of(tmp_path, sys.executable, "-c", examples("README", "python")[0])
    assert 0 < float(said) < 0.01


def test_the_readmes_flowgraph_runs(tmp_path):
    script = examples("README", "python")[1]
    assert len(script.strip().splitlines()) <= 10
    said = output_of(tmp_path, sys.executable, "-c", script)
    assert 0 < int(re.search(r"shots=100000, mistakes=(\d+)", said)[1]) < 1000


@pytest.mark.parametrize(
    ("page", "said"),
    [
        ("writing-blocks", "[25.0, 4.0]"),
        ("soaking", "2 edges"),
        ("rings", "[6, 15] ring_counters(calls=2)"),
        ("clients", "[0 1]"),
        ("python", "(10000, 1) True"),
        ("coming-from", "(1000, 1) (1000,)"),
        ("gap", "with a gap of 4 or more"),
        ("meshes", "[ 0  1  2  3  8 10 12 14 24 27 30 33]"),
        ("windows", "parallel windows with a step of 5"),
    ],
)
def test_a_pages_python_runs(tmp_path, page, said):
    assert said in output_of(tmp_path, sys.executable, "-c", examples(f"docs/{page}", "python")[-1])


def test_the_flowgraphs_for_drift_and_soft_readout_run(tmp_path):
    said = output_of(
        tmp_path, sys.executable, "-c", "".join(examples("docs/experiments", "python"))
    )
    assert int(re.search(r"shots=10000, mistakes=(\d+)", said)[1]) < 100


def test_the_handlers_compile_for_the_host(tmp_path):
    lines = [f"#include <gnuradio/qec/ring/{name}.h>" for name in ("device_functions", "mailbox")]
    lines += ["using namespace gr::qec;", *examples("docs/writing-handlers", "cpp")]
    (tmp_path / "a.cc").write_text("\n".join(lines))
    output_of(tmp_path, "c++", "-std=c++17", "-fsyntax-only", f"-I{ROOT}/include", "a.cc")


def test_the_first_commands_run(tmp_path):
    (decoding,) = (each for each in examples("README", "sh") if each.startswith("gr-qec decode"))
    commands = [*examples("docs/getting-started", "sh"), decoding]
    output_of(tmp_path, "bash", "-e", "-c", "".join(commands))
    assert len((tmp_path / "predictions.01").read_text().split()) == 10_000


def test_the_tutorial_finds_its_threshold(tmp_path):
    """It runs as written, except that the sweep stops after a fifth of the shots."""
    script = "".join(examples("docs/tutorial", "sh"))
    limits = "--max_errors 2000 --max_shots 200000"
    assert limits in script
    script = script.replace(limits, "--max_errors 400 --max_shots 40000")
    said = output_of(tmp_path, "bash", "-e", "-c", script)
    said += output_of(tmp_path, sys.executable, "-c", *examples("docs/tutorial", "python"))
    errors, *decodes, sweep = examples("docs/tutorial", "text")

    def agree(shown_rate, rate, shots):
        """The counts are random. Seven standard deviations also cover the page's own noise."""
        return abs(rate - shown_rate) < 7 * math.sqrt(shown_rate / shots)

    def rates_in(text):
        return [float(rate) for rate in re.findall(r"failure rate ([\d.]+)", text)]

    assert all(line.partition(")")[2] in said for line in errors.splitlines())
    plain, correlated, _ = rates = rates_in(said)
    assert correlated < plain
    for shown, rate in zip(rates_in("".join(decodes)), rates, strict=True):
        assert agree(shown, rate, 100_000)
    assert len((tmp_path / "predictions.01").read_text().split()) == 100_000

    rows = re.findall(r"d=(\d),p=([\d.]+)\.stim +\w+ +[\d,]+ +[\d,]+ +0 +([\d.]+)", sweep)
    shown = {(int(d), float(p)): float(rate) for d, p, rate in rows}
    found = {}
    for stats in sinter.read_stats_from_csv_files(tmp_path / "stats.csv"):
        point = stats.json_metadata["d"], stats.json_metadata["p"]
        found[point] = stats.errors / stats.shots
        assert agree(shown[point], found[point], stats.shots), point
    assert found.keys() == shown.keys()
    assert found[7, 0.003] < found[3, 0.003]
    assert found[7, 0.012] > found[3, 0.012]
    assert (tmp_path / "threshold.png").read_bytes().startswith(b"\x89PNG")


def test_the_experiment_is_analysed(tmp_path):
    said = output_of(tmp_path, "bash", "-e", "-c", "".join(examples("docs/experiments", "sh")))
    assert 1.3 < float(re.search(r"Λ = ([\d.]+)", said)[1]) < 4
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_the_first_server_answers_a_replay(tmp_path):
    serving, replaying = examples("docs/server", "sh")
    *writing, starting = serving.splitlines()
    output_of(tmp_path, "bash", "-e", "-c", "\n".join(writing))
    flags = starting.replace("40001", "0").split()[2:]
    with server(tmp_path / "server.yaml", *flags) as running:
        command = replaying.replace("40001", running.words["port"])
        said = output_of(tmp_path, *command.split())
    assert int(re.search(r"(\d+) mistakes", said)[1]) < 20


def test_the_commands_have_flags_that_exist(monkeypatch):
    """Most take too long to run."""
    text = "".join(page.read_text() for page in PAGES).replace("\\\n", "")
    commands = re.findall(
        r"^gr-qec (?:decode|collect|learn|fit|replay|convert|bench|soak|info)\b[^>&\n]*", text, re.M
    )
    assert len(commands) > 15
    for command in commands:
        monkeypatch.setattr(sys, "argv", shlex.split(command, comments=True))
        parse_arguments()


def test_the_endless_server_serves(tmp_path):
    (tmp_path / "surface.stim").write_text(memory(distance=3).circuit.text())
    (tmp_path / "server.yaml").write_text(examples("docs/windows", "yaml")[0])
    with server(tmp_path / "server.yaml") as running:
        calls = running.calls()
        assert (calls.enqueue([0] * (8 * 100 + 9)), calls.get(1)) == (0, [0])


def test_the_readme_lists_every_page_once():
    listed = re.findall(r"^\| \[.*?\]\((docs/.*?)\)", PAGES[0].read_text(), re.MULTILINE)
    assert sorted(ROOT / page for page in listed) == PAGES[1:]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
        assert anchor in slugs, f"{path}#{anchor}"
