"""The blocks that read and write shot files, with Stim as the reference."""

import codecs

import numpy as np
import pytest
import stim
from gnuradio import gr, qec
from hypothesis import example, given
from hypothesis import strategies as st

from support import pack, run_block

TEXT_FORMATS = ["01", "hits", "dets"]
BINARY_FORMATS = ["b8", "r8", "ptb64"]
FORMATS = TEXT_FORMATS + BINARY_FORMATS

widths = st.integers(1, 70) | st.integers(250, 600)
densities = st.sampled_from([0.003, 0.1, 0.5, 1])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shots")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shots"


def random_bits(count, width, density=0.3):
    return np.random.default_rng(width).random((count, width)) < density


def stim_write(path, bits, format, appended=0, kind="detectors"):
    """Writes the shots with Stim, and returns the file's bytes."""
    counts = {"num_observables": appended} | {f"num_{kind}": bits.shape[1] - appended}
    stim.write_shot_data_file(data=bits, path=str(path), format=format, **counts)
    return path.read_bytes()


def read(path, width, **options):
    """Returns the packed shots that a shot_file_source reads from the file."""
    return run_block(qec.shot_file_source(path, width, **options))[0]


def copy(source, sink):
    flowgraph = gr.top_block()
    flowgraph.connect(source, sink)
    qec.run(flowgraph)


def write(path, items, width, **options):
    """Sends packed items, padding included, to a shot_file_sink, and returns the file's bytes."""
    stim_write(raw := path.with_suffix(".raw"), np.unpackbits(items, 1, None, "little") > 0, "01")
    source = qec.shot_file_source(raw, 8 * items.shape[1], format="01")
    copy(source, qec.shot_file_sink(path, width, **options))
    return path.read_bytes()


def read_until_error(path, width, format):
    """Reads a bad file, and returns the error message and the shots that came out before it."""
    source = qec.shot_file_source(path, width, format=format)
    with pytest.raises(ValueError) as caught:
        copy(source, qec.shot_file_sink(out := path.with_suffix(".out"), width, format="b8"))
    assert str(path) in str(caught.value)
    return str(caught.value), np.fromfile(out, np.uint8).reshape(-1, (width + 7) // 8)


@pytest.mark.parametrize("format", FORMATS)
@given(width=widths, appended=st.integers(0, 20), density=densities)
@example(width=255, appended=0, density=0)
@example(width=5, appended=3, density=0.5)
def test_what_stim_writes_is_read_and_split(folder, format, width, appended, density):
    bits = random_bits(128, width + appended, density)
    stim_write(path := folder / "read", bits, format, appended)
    source = qec.shot_file_source(path, width, format=format, appended_observables=appended)
    ports = run_block(source, num_outputs=2 if appended else 1)
    for port, expected in zip(ports, np.hsplit(bits, [width]), strict=False):
        np.testing.assert_array_equal(port, pack(expected))


@pytest.mark.parametrize("format", FORMATS)
@given(width=widths, density=densities)
@example(width=255, density=0)
def test_what_is_written_equals_what_stim_writes(folder, format, width, density):
    bits = random_bits(128, width, density)
    expected = stim_write(folder / "stim", bits, format, kind="observables")
    assert write(folder / "ours", pack(bits), width, format=format) == expected


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("count", "width"), [(40_000, 70), (64, 300_000)])
def test_files_and_shots_longer_than_a_buffer_survive_a_copy(path, format, count, width):
    bits = random_bits(count, width, 0.1 if width < 100 else 0.001)
    contents = stim_write(path, bits, format)
    sink = qec.shot_file_sink(path.with_suffix(".out"), width, format=format, kind="detectors")
    copy(qec.shot_file_source(path, width, format=format), sink)
    assert path.with_suffix(".out").read_bytes() == contents


@pytest.mark.parametrize("kind", ["detectors", "observables", "measurements"])
def test_the_kind_sets_the_letter_in_dets(path, kind):
    bits = random_bits(9, 11)
    contents = stim_write(path, bits, "dets", kind=kind)
    np.testing.assert_array_equal(read(path, 11, format="dets", kind=kind), pack(bits))
    assert write(path, pack(bits), 11, format="dets", kind=kind) == contents


def test_the_port_of_appended_observables_may_stay_unconnected(path):
    path.write_text("10111\n01001\n")
    assert read(path, 3, format="01", appended_observables=2).tolist() == [[0b101], [0b010]]


def test_padding_bits_are_ignored_when_read(path):
    path.write_bytes(bytes([0b1111_0101, 0b1110_1010]))
    assert read(path, 3).tolist() == [[0b101], [0b010]]
    ports = run_block(qec.shot_file_source(path, 3, appended_observables=2), num_outputs=2)
    assert ports[1].tolist() == [[0b10], [0b01]]


@pytest.mark.parametrize("format", FORMATS)
def test_padding_bits_are_ignored_when_written(path, format):
    bits = random_bits(64, 11)
    expected = stim_write(path, bits, format, kind="observables")
    assert write(path, pack(bits) | np.uint8([0, 0b1111_1000]), 11, format=format) == expected


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("num_shots", "repeat", "expected"), [(10, False, 10), (99, False, 64), (150, True, 150)]
)
def test_num_shots_and_repeat_set_the_length(path, format, num_shots, repeat, expected):
    bits = random_bits(64, 13)
    contents = stim_write(path, bits, format)
    path.write_bytes(codecs.BOM_UTF8 * (format in TEXT_FORMATS) + contents)
    shots = read(path, 13, format=format, num_shots=num_shots, repeat=repeat)
    np.testing.assert_array_equal(shots, pack(np.tile(bits, (3, 1))[:expected]))


def test_count_shots_includes_those_left_unread(path):
    stim_write(path, random_bits(100, 13), "r8")
    source = qec.shot_file_source(path, 13, format="r8", num_shots=7)
    assert len(run_block(source)[0]) == 7
    assert source.count_shots() == 100


def test_bad_input_past_num_shots_is_not_reached(path):
    path.write_text("101\nnonsense\n")
    assert read(path, 3, format="01", num_shots=1).tolist() == [[0b101]]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("repeat", [False, True])
def test_an_empty_file_has_no_shots(path, format, repeat):
    path.touch()
    assert len(read(path, 9, format=format, repeat=repeat)) == 0


@pytest.mark.parametrize("format", FORMATS)
def test_shots_of_width_0_are_refused(path, format):
    path.write_bytes(b"\0")
    with pytest.raises(ValueError, match="shots of 0 bits"):
        qec.shot_file_source(path, 0, format=format)


SPELLINGS = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "byte-order mark": lambda text: codecs.BOM_UTF8 + text,
    "no final newline": lambda text: text[:-1],
    "trailing blanks": lambda text: text.replace(b"\n", b" \t\n"),
    "all at once": lambda text: codecs.BOM_UTF8 + text[:-1].replace(b"\n", b"\r\n"),
}


@pytest.mark.parametrize("format", TEXT_FORMATS)
@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_the_spelling_of_a_text_file_changes_nothing(path, format, spell):
    bits = random_bits(20, 13)
    bits[0], bits[-1] = False, True
    path.write_bytes(spell(stim_write(path, bits, format)))
    np.testing.assert_array_equal(read(path, 13, format=format), pack(bits))


@pytest.mark.parametrize(
    ("format", "line", "expected"),
    [("01", "011", [6]), ("dets", "shot D1 D2", [6]), ("hits", "1,2", [6, 0, 0])],
)
def test_blank_lines_at_the_end_are_shots_only_in_hits(path, format, line, expected):
    path.write_bytes(line.encode() + b"\n\n\r\n")
    assert read(path, 3, format=format)[:, 0].tolist() == expected


@pytest.mark.parametrize(("format", "text"), [("hits", "1,1,2\n"), ("dets", "shot D1 D1 D2\n")])
def test_a_repeated_index_reads_as_in_stim(path, format, text):
    path.write_text(text)
    expected = stim.read_shot_data_file(path=str(path), format=format, num_detectors=3)
    np.testing.assert_array_equal(read(path, 3, format=format), pack(expected))


@pytest.mark.parametrize(
    ("format", "tail", "message"),
    [
        ("01", b"0101", "it has 4 bits, but 20 are expected"),
        ("01", b"0" * 21 + b"\n", "it has 21 bits, but 20 are expected"),
        ("01", b"0" * 19 + b"2\n", "'2' is not in the 01 format"),
        ("01", b"0" * 2_000_000, "too long"),
        ("hits", b"3,20\n", "bit 20, but 20 bits"),
        ("hits", b"3,", "ends with a comma"),
        ("hits", b"-1\n", "'-1' is no index"),
        ("hits", b"18446744073709551617\n", "but 20 bits"),
        ("hits", b"00000000000000000011\n", "is no index"),
        ("dets", b"shot D20\n", "'D20', but 20"),
        ("dets", b"shot D", "'D' is no index"),
        ("dets", b"D1 D2\n", "starts with 'shot'"),
        ("dets", b"shot D1 L0\n", "appended observables"),
        ("b8", b"\0\0", "after 16 bits where 20 are expected"),
        ("r8", b"\3", "after 4 bits where 20 are expected"),
        ("r8", b"\x15", "at least 21 bits, but 20 are expected"),
        ("ptb64", bytes(8 * 19), "after 19 bits where 20 are expected"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_located_and_the_shots_before_it_come_out(path, format, tail, message):
    bits = random_bits(64, 20)
    path.write_bytes(stim_write(path, bits, format) + tail)
    error, shots = read_until_error(path, 20, format)
    assert "shot 65" in error
    assert message in error
    np.testing.assert_array_equal(shots, pack(bits))


@pytest.mark.parametrize("read_as", BINARY_FORMATS)
@pytest.mark.parametrize("format", TEXT_FORMATS)
@pytest.mark.parametrize(("count", "width"), [(2, 7), (500, 3), (3, 1000)])
def test_text_read_as_binary_is_named_and_gives_no_shots(path, read_as, format, count, width):
    stim_write(path, random_bits(count, width, 0.5), format)
    error, shots = read_until_error(path, width, read_as)
    assert f"text in the {format} format" in error
    assert len(shots) == 0


@pytest.mark.parametrize(
    "save",
    [
        np.savetxt,
        lambda path, bits: np.savetxt(path, bits, "%.1f", ";"),
        lambda path, bits: path.write_text(str(bits.astype(int).tolist())),
        lambda path, bits: path.write_text(str(bits.tolist()).lower()),
    ],
)
def test_a_table_with_long_lines_is_not_read_as_b8(path, save):
    save(path, random_bits(10, 200))
    error, shots = read_until_error(path, 200, "b8")
    assert "looks like text" in error
    assert len(shots) == 0


@pytest.mark.parametrize("separator", [",", ";", ", ", " ", "\t"])
@pytest.mark.parametrize("width", [2, 3, 200])
def test_a_table_of_bits_is_read_as_01_and_named_in_other_formats(path, separator, width):
    bits = random_bits(40, width)
    bits[0] = False
    np.savetxt(path, bits, "%d", separator)
    np.testing.assert_array_equal(read(path, width, format="01"), pack(bits))
    for format in ("hits", "b8", "ptb64"):
        error, shots = read_until_error(path, width, format)
        assert "01 format" in error
        assert len(shots) == 0


def test_a_table_under_a_header_of_indices_is_not_read_as_hits(path):
    path.write_text("0,1,2,3\n0,0,1,0\n")
    assert "(line 2): this is a table of 0s and 1s" in read_until_error(path, 4, "hits")[0]


@pytest.mark.parametrize("line", ["0,,1,1", ",0,1,1", "0,11", "0,1,2", "0,1", "0,1,1,0"])
def test_a_table_with_a_bad_or_missing_cell_is_refused(path, line):
    path.write_text(f"0,1,1\n{line}\n")
    assert "shot 2" in read_until_error(path, 3, "01")[0]


def test_hits_on_the_first_two_bits_are_no_table(path):
    path.write_text("0,1\n1\n\n0\n")
    assert read(path, 2, format="hits")[:, 0].tolist() == [3, 2, 0, 1]


@pytest.mark.parametrize("format", ["b8", *TEXT_FORMATS])
def test_utf16_is_named(path, format):
    path.write_text("0101\r\n", encoding="utf-16")
    assert "UTF-16" in read_until_error(path, 4, format)[0]


@pytest.mark.parametrize("read_as", TEXT_FORMATS)
def test_binary_read_as_text_is_refused(path, read_as):
    stim_write(path, random_bits(100, 24, 0.05), "b8")
    error, shots = read_until_error(path, 24, read_as)
    assert "shot 1 " in error
    assert len(shots) == 0


@pytest.mark.parametrize("width", [10, 32, 48, 49, 56, 120])
def test_quiet_r8_shots_are_not_taken_for_text(path, width):
    """In r8, a shot without hits is one byte that holds the width: 48 is the character 0."""
    bits = np.zeros((300, width), bool)
    stim_write(path, bits, "r8")
    np.testing.assert_array_equal(read(path, width, format="r8"), pack(bits))


def test_no_single_byte_shot_is_taken_for_text(path):
    for byte in b"\t\n\r ,01s\xef\xfe\xff":
        path.write_bytes(bytes([byte]))
        assert read(path, 8).tolist() == [[byte]]


def test_an_incomplete_ptb64_group_is_padded_and_reported(path):
    bits = random_bits(70, 5)
    with pytest.raises(ValueError, match="58 empty shots follow the 70 real ones"):
        write(path, pack(bits), 5, format="ptb64")
    written = stim.read_shot_data_file(path=str(path), format="ptb64", num_observables=5)
    np.testing.assert_array_equal(written, np.vstack([bits, np.zeros((58, 5), bool)]))


def test_a_sink_replaces_a_longer_file(path):
    path.write_text("1" * 1000)
    assert write(path, pack([[0, 1]]), 2) == b"01\n"


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to", None])
def test_a_sink_does_not_harm_a_file_that_its_flowgraph_reads(path, link):
    contents = stim_write(path, random_bits(100, 8), "b8")
    alias = path.with_suffix(".link") if link else path
    if link:
        getattr(alias, link)(path)
    with pytest.raises(ValueError, match="also an input"):
        copy(qec.shot_file_source(path, 8), qec.shot_file_sink(alias, 8))
    assert path.read_bytes() == contents


def test_a_sink_does_not_harm_the_model_of_its_flowgraph(path):
    path.write_text(text := "error(0.1) D0\n")
    sampler = qec.model_sampler(qec.model.from_dem_file(path), num_shots=5, seed=1)
    with pytest.raises(ValueError, match="also an input"):
        copy(sampler, qec.shot_file_sink(path, 1))
    assert path.read_text() == text


def test_a_full_disk_is_an_error_that_names_the_file(path):
    stim_write(path, random_bits(5, 8), "b8")
    with pytest.raises((RuntimeError, OSError), match="'/dev/full': No space left"):
        copy(qec.shot_file_source(path, 8), qec.shot_file_sink("/dev/full", 8))


@pytest.mark.parametrize("block", [qec.shot_file_source, qec.shot_file_sink])
@pytest.mark.parametrize(
    ("name", "width", "options", "message"),
    [
        ("absent/shots", 8, {}, "absent/shots': No such file"),
        ("", 8, {}, "Is a directory"),
        ("shots", 8, {"format": "csv"}, "'csv': use 01, b8"),
        ("shots", 8, {"kind": "qubits"}, "'qubits': use detectors"),
        ("shots", 2**27 + 1, {}, "bits in a shot; the limit"),
    ],
)
def test_bad_arguments_are_refused(tmp_path, block, name, width, options, message):
    (tmp_path / "shots").touch()
    with pytest.raises(ValueError, match=message):
        block(tmp_path / name, width, **options)


def test_only_a_regular_file_repeats():
    with pytest.raises(ValueError, match="cannot be repeated"):
        qec.shot_file_source("/dev/null", 8, repeat=True)


@pytest.mark.parametrize("width", [3, 2184, 4099])
def test_a_large_b8_file_keeps_its_order_loses_its_padding_and_shows_a_cut(path, width):
    row = (width + 7) // 8
    raw = np.random.default_rng(width).integers(0, 256, ((7 << 20) // row, row), np.uint8)
    raw.tofile(path)
    shots = pack(np.unpackbits(raw, axis=1, count=width, bitorder="little"))
    source = qec.shot_file_source(path, width, repeat=True, num_shots=2 * len(raw) + 5)
    twice = np.concatenate([shots, shots, shots[:5]])
    wide = qec.copy(row, device="host", ring_bytes=16 << 20)
    flowgraph, copied = gr.top_block(), path.with_suffix(".out")
    flowgraph.connect(source, wide, qec.shot_file_sink(copied, 8 * row, format="b8"))
    qec.run(flowgraph)
    assert copied.read_bytes() == twice.tobytes()
    if row > 1:
        path.write_bytes(raw.tobytes()[:-1])
        message, before = read_until_error(path, width, "b8")
        assert f"shot {len(raw)}: the file ends inside it" in message
        assert len(before) == len(raw) - 1
