"""Two real processes under torchrun."""

import ipaddress

import psutil
import pytest
import torch
from safetensors.torch import load_file
from training.runs import tiny_spec

from surefoot.training import read_rows, train


def test_two_ranks_match_one_and_use_only_loopback(corpus, tmp_path):
    # An odd batch gives the ranks unequal shares. SGD, unlike Adam, would show a gradient of the wrong size.
    changes = {"batch_size": 5, "optimizer": "sgd", "gradient_clip": 0}
    earlier, started, addresses = set(psutil.Process().children(recursive=True)), set(), set()

    def look(row):
        if row.step == 1:
            started.update(set(psutil.Process().children(recursive=True)) - earlier)
            sockets = [socket for process in started for socket in process.net_connections()]
            addresses.update(end.ip for socket in sockets for end in (socket.laddr, socket.raddr) if end)

    two = train(tiny_spec(corpus, processes=2, **changes), tmp_path / "two", on_row=look)
    one = train(tiny_spec(corpus, **changes), tmp_path / "one")
    assert len(started) >= 3 and not any(process.is_running() for process in started)
    assert addresses and all(ipaddress.ip_address(address).is_loopback for address in addresses)
    losses = [[row.train_loss for row in read_rows(tmp_path / name)] for name in ("two", "one")]
    assert losses[0] == pytest.approx(losses[1], rel=1e-5)
    assert two.metrics["val_loss"] == pytest.approx(one.metrics["val_loss"], rel=1e-5)
    torch.testing.assert_close(*(load_file(run.checkpoint / "model.safetensors") for run in (two, one)))
