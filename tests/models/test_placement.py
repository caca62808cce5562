"""Machines that are not at hand, as psutil and torch describe them."""

from types import SimpleNamespace

import psutil
import pytest
import torch

from surefoot.core import SurefootError, memory
from surefoot.models import placement
from surefoot.models.config import DecoderConfig
from surefoot.models.placement import fitting_placement

GIB, RESERVE = 2**30, 1e9
THREE_BILLION = DecoderConfig.from_hub(
    {
        "model_type": "llama",
        "vocab_size": 128_256,
        "hidden_size": 2048,
        "intermediate_size": 11_008,
        "num_hidden_layers": 36,
        "num_attention_heads": 16,
        "num_key_value_heads": 4,
        "max_position_embeddings": 4096,
        "rms_norm_eps": 1e-6,
        "tie_word_embeddings": True,
    },
    "big",
)


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)


@pytest.fixture
def mac(monkeypatch):
    monkeypatch.setattr(memory, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", lambda *_: True)

    def set_memory(total, wired=2):
        usage = SimpleNamespace(total=total * GIB, available=GIB, wired=wired * GIB)
        monkeypatch.setattr(psutil, "virtual_memory", lambda: usage)

    return set_memory


def placed(device="auto"):
    chosen = fitting_placement("big", device, "auto", THREE_BILLION, RESERVE)
    return chosen.device, chosen.precision


@pytest.mark.parametrize(("total", "expected"), [(8, ("cpu", "int4")), (16, ("mps", "bfloat16"))])
def test_a_mac_that_reports_little_free_memory_gets_a_path_that_fits(mac, total, expected):
    mac(total)
    assert placed() == expected


def test_a_mac_is_refused_a_device_that_was_asked_for_and_memory_that_is_wired(mac):
    mac(8)
    with pytest.raises(SurefootError, match="bfloat16 on mps"):
        placed("mps")
    mac(8, wired=6)
    with pytest.raises(SurefootError, match="int4 on cpu"):
        placed()


def test_a_small_graphics_card_gives_way_to_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    monkeypatch.setattr(placement, "free_memory", {"cuda": 4 * GIB, "cpu": 16 * GIB}.get)
    assert placed() == ("cpu", "int4")


@pytest.mark.parametrize(
    ("free", "ending"),
    [(3, "360M-Instruct"), (1.8, "135M-Instruct"), (1.5, "Close other programs")],
)
def test_a_refusal_names_the_largest_model_that_would_fit(monkeypatch, free, ending):
    monkeypatch.setattr(placement, "free_memory", lambda device: free * 1e9)
    with pytest.raises(SurefootError, match=f"{ending}$"):
        placed()
