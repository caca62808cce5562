import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from huggingface_hub import constants
from models.tiny import finish, reference_logits, save_random

from surefoot.core import CallContext, Request, Sampling, SurefootError, SystemMessage, UserMessage
from surefoot.models import load_model
from surefoot.models.engine import Engine
from surefoot.models.kernel.batching import Batcher
from surefoot.models.kernel.library import NORMED, PAGE, compiled_kernels
from surefoot.models.kernel.linear import KernelLinear, Rounding, pack
from surefoot.models.placement import choose_placement

KERNELS = compiled_kernels()
pytestmark = pytest.mark.skipif(not KERNELS, reason="the installer found no C compiler")
each_kernel = pytest.mark.parametrize("name", KERNELS)
SHAPE = {"hidden_size": 192, "intermediate_size": 320, "head_dim": 32, "vocab_size": 500}
TOKENS = torch.randint(256, (150,), generator=torch.Generator().manual_seed(0)).tolist()


@pytest.fixture(autouse=True)
def packed(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return tmp_path / "assets" / "surefoot"


@pytest.fixture
def folder(tmp_path):
    save_random(tmp_path / "model", "qwen3", **SHAPE)
    return tmp_path / "model"


def load(folder):
    return load_model(str(folder), precision="int8")


def all_logits(model, tokens=TOKENS):
    return model.backend.forward(tokens, model.backend.new_cache(), len(tokens))


def rows_computed(model):
    """A list that gains the number of tokens in each pass."""
    decoder, counts = model.backend.decoder, []
    run = decoder.run
    decoder.run = lambda batch: counts.append(sum(len(each.tokens) for each in batch)) or run(batch)
    return counts


@each_kernel
@pytest.mark.parametrize("width", [64, 192, 1216])
def test_a_product_is_exactly_that_of_its_rounded_rows(name, width):
    torch.manual_seed(0)
    kernel, weight, x, bias = KERNELS[name], torch.randn(70, width), torch.randn(13, width), torch.randn(70)
    weight[0] = x[0]  # the largest sums there can be

    def rounded(rows):
        (rounding := Rounding(rows, 0)).inputs.are_weights = rows is weight
        kernel.round(rounding.inputs, 2)
        return rounding.rounded[:, :width].view(torch.int8).double() * rounding.scales[:, None]

    result = KernelLinear(kernel, pack(kernel, weight, bias, None), *weight.shape)(x)
    torch.testing.assert_close(result, (rounded(x) @ rounded(weight).T + bias).float(), atol=1e-4, rtol=1e-5)
    assert (result - bias - x @ weight.T).norm() < 0.015 * (x @ weight.T).norm()


@each_kernel
def test_outliers_and_empty_rows_survive_rounding(name):
    torch.manual_seed(0)
    kernel, weight, x = KERNELS[name], torch.randn(64, 576), torch.randn(4, 576)
    weight[:, 0], x[:, 0], x[3] = 0, 200, 0
    result = KernelLinear(kernel, pack(kernel, weight, None, None), *weight.shape)(x)
    assert (result - x @ weight.T).norm() < 0.1 * (x @ weight.T).norm()
    kernel.round((rounding := Rounding(x, NORMED, 1e-6)).inputs, 1)
    assert rounding.scales.isfinite().all()


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("llama", {"tie_word_embeddings": True, "num_key_value_heads": 4, "head_dim": 64}),
        ("llama", {"attention_bias": True, "mlp_bias": True, "num_attention_heads": 6}),
        ("qwen3", {"num_key_value_heads": 1}),
        ("smollm3", {"no_rope_layers": [0, 1], "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}),
    ],
)
def test_each_instruction_set_matches_transformers(tmp_path, monkeypatch, family, options):
    expected = reference_logits(save_random(tmp_path / "model", family, **SHAPE | options), TOKENS)
    for name in KERNELS:
        monkeypatch.setenv("SUREFOOT_KERNEL", name)
        model = load(tmp_path / "model")
        assert model.backend.decoder.kernel.instruction_set == name
        assert (all_logits(model) - expected).norm() < 0.07 * expected.norm()


@each_kernel
def test_logits_do_not_depend_on_passes_threads_or_rewinds(folder, monkeypatch, name):
    monkeypatch.setenv("SUREFOOT_KERNEL", name)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    whole = all_logits(load(folder))
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    engine = Engine(load(folder).backend)
    for end, keep in [(1, 1), (31, 5), (32, 1), (33, 1), (100, 7), (62, 2), (150, 60)]:
        assert torch.equal(engine.logits(TOKENS[:end], CallContext(), keep), whole[end - keep : end])
        engine.logits([*TOKENS[: end - 1], 7, 8, 9], CallContext())  # a wrong draft


def test_threads_share_passes_and_a_prefix_and_write_what_they_would_alone(folder):
    def written(model, seed):
        prompt, sampling = [*TOKENS[:128], seed], Sampling(1.0, seed=seed)
        return list(Engine(model.backend, drafts=False).generate(prompt, 30, sampling, None, CallContext()))

    alone, together = load(folder), load(folder)
    passes = rows_computed(together)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(written, [together] * 6, range(6))) == [
            written(alone, seed) for seed in range(6)
        ]
    assert sum(passes) == 128 + 6 * 30
    assert len(passes) < 6 * 30


def test_a_failed_batch_hands_the_other_jobs_on():
    started, arrived = threading.Event(), threading.Event()

    def run(jobs):
        if "bad" in jobs:
            started.set()
            arrived.wait()
            raise KeyboardInterrupt
        return dict(enumerate(jobs))

    batcher = Batcher(run)
    with ThreadPoolExecutor(2) as pool:
        bad = pool.submit(batcher.submit, "bad")
        started.wait()
        good = pool.submit(batcher.submit, "good")
        arrived.set()
        assert (type(bad.exception()), good.result()) == (KeyboardInterrupt, "good")


def test_only_the_lasting_part_of_a_prompt_is_kept_for_the_next_start(folder, packed):
    messages = [SystemMessage("z" * 100), UserMessage("q" * 100)]
    finish(load(folder), Request(messages, max_tokens=3))
    assert not list(packed.rglob("page-*"))
    _, first = finish(load(folder), request := Request(messages, max_tokens=1, lasting=1))
    passes = rows_computed(model := load(folder))
    _, second = finish(model, request)
    assert second.text == first.text
    assert second.usage.cached_tokens == 3 * PAGE == second.usage.prompt_tokens - passes[0]
    assert packed.stat().st_mode & 0o077 == 0


def test_packed_files_cannot_go_stale_or_be_read_cut_off(folder, packed):
    before = all_logits(load(folder))
    for file in packed.rglob("model.layers.0.*"):
        file.write_bytes(file.read_bytes()[:100])
    assert torch.equal(all_logits(load(folder)), before)
    expected = reference_logits(save_random(folder, "qwen3", **SHAPE, initializer_range=0.1), TOKENS)
    assert (all_logits(load(folder)) - expected).norm() < 0.15 * expected.norm() < (before - expected).norm()
    load(folder.rename(folder.with_name("moved")))
    assert len(list(packed.glob("*/*"))) == 1


def test_a_cache_folder_that_cannot_be_written_changes_nothing(folder, tmp_path, monkeypatch):
    expected = all_logits(load(folder))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(folder / "config.json" / "assets"))
    assert torch.equal(all_logits(load(folder)), expected)


def test_the_path_in_use_is_named_and_can_be_chosen(monkeypatch):
    assert f"the {next(iter(KERNELS))} kernel" in str(choose_placement("cpu"))
    monkeypatch.setenv("SUREFOOT_KERNEL", "none")
    assert choose_placement("cpu").kernel is None
    monkeypatch.setenv("SUREFOOT_KERNEL", "sse")
    with pytest.raises(SurefootError, match="portable"):
        choose_placement("cpu")
