"""Tests the child server that the benchmarks and the soak use."""

import pytest
from gnuradio.qec.cli.server_process import server_process
from server_support import identity


def test_an_error_in_the_with_block_still_stops_the_server_and_keeps_its_last_lines(tmp_path):
    running = server_process([identity()], {"provider": "shm"}, tmp_path / "server.yaml")
    with pytest.raises(ZeroDivisionError), running as server:
        raise ZeroDivisionError
    assert server.process.returncode == 0
    assert not server._reader.is_alive()
    assert any("DISPATCHED" in line for line in server.log)
