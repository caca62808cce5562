import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from huggingface_hub import constants
from models.tiny import finish, reference_logits, save_random

from surefoot.core import CallContext, Request, Sampling, SurefootError, SystemMessage, UserMessage
from surefoot.models import load_model
from surefoot.models.decoder import RMSNorm, SwiGLU
from surefoot.models.engine import Engine
from surefoot.models.kernel import backend, packer, pages, quantization
from surefoot.models.kernel.attention import PAGE
from surefoot.models.kernel.batcher import Batcher
from surefoot.models.kernel.linear import Form, PackedLinear, pack, pack_linears
from surefoot.models.kernel.rotation import random_signs, rotate_rows
from surefoot.models.kernel.target import available_sets, choose_instruction_set

KERNELS = available_sets()
each_kernel = pytest.mark.parametrize("name", KERNELS)
# What rounding normally distributed weights and inputs must cost, as a share of the product's mean square.
SQUARED_ERRORS = {4: 0.0097, 5: 0.0036, 6: 0.0012, 8: 0.00015}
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


def load(folder, precision="int8", context=None):
    return load_model(str(folder), precision=precision, context=context)


def all_logits(model, tokens=TOKENS):
    return model.backend.forward(tokens, model.backend.new_cache(), len(tokens))


def rows_computed(model):
    """A list that gains the number of tokens in each pass."""
    counts = []
    model.backend.decoder.register_forward_pre_hook(lambda _, given: counts.append(given[0].numel()))
    return counts


def packed_layer(weight, bits=8, name=KERNELS[0], **given):
    form = Form(weight.shape[1], len(weight), bits)
    return PackedLinear(form, pack(form, weight, **given), name)


def squared_error(result, expected):
    return float((result - expected).square().mean() / expected.square().mean())


@each_kernel
@pytest.mark.parametrize("bits", SQUARED_ERRORS)
def test_a_product_errs_only_by_its_rounding_whatever_rows_are_beside_it(name, bits):
    torch.manual_seed(0)
    weight, x, bias = torch.randn(200, 1216), torch.randn(29, 1216), torch.randn(200)
    result = (layer := packed_layer(weight, bits, name, bias=bias))(x)
    assert squared_error(result, x @ weight.T + bias) == pytest.approx(
        SQUARED_ERRORS[bits], rel=0.1, abs=6e-5
    )
    for count in range(14):
        assert torch.equal(layer(x[3 : 3 + count]), result[3 : 3 + count])


@each_kernel
@pytest.mark.parametrize("bits", [4, 6, 8])
def test_the_largest_sums_do_not_overflow(name, bits):
    rotate_rows((turned := torch.eye(256)).numpy(), random_signs(256), 1)
    flat, sparse = torch.ones(256), (torch.arange(256) < 32).float()
    rows = (
        torch.stack([flat, -flat, sparse, -sparse]) @ turned.T
    )  # These are what the rotation turns them into.
    assert squared_error(packed_layer(rows, bits, name)(rows), rows @ rows.T) < 0.01


def test_outliers_and_empty_rows_survive_rounding():
    torch.manual_seed(0)
    weight, x = torch.randn(64, 576), torch.randn(4, 576)
    weight[:, 0], weight[1], x[:, 0], x[3] = 0, 0, 200, 0
    assert squared_error(packed_layer(weight)(x), x @ weight.T) < 0.01
    assert packed_layer(weight, 4, sample=x[3:])(x).isfinite().all()


@pytest.mark.parametrize(("inputs", "outputs"), [(128, 64), (100, 41)])
def test_a_layer_takes_over_its_norm_gating_and_residual(inputs, outputs):
    torch.manual_seed(0)
    weight, bias, x = (
        torch.randn(2 * outputs, inputs),
        torch.randn(2 * outputs),
        torch.randn(2, 5, inputs) / 10,
    )
    norm, form = RMSNorm(inputs, 0.01), Form(inputs, outputs, 8, 0.01, gates=True)
    norm.weight.requires_grad_(False).uniform_(0.5, 2)
    gated = PackedLinear(form, pack(form, weight, bias, norm.weight), KERNELS[0])
    assert squared_error(gated(x), SwiGLU()(norm(x) @ weight.T + bias)) < 5e-4
    layer, residual = packed_layer(weight), torch.randn(2, 5, 2 * outputs)
    assert torch.equal(layer(x, residual), layer(x) + residual)


def test_calibration_lowers_the_error_on_unseen_inputs_of_the_same_kind(monkeypatch):
    torch.manual_seed(0)
    weight, x = torch.randn(64, 256), torch.randn(1100, 16) @ torch.randn(16, 256) + torch.randn(1100, 256)
    sample, unseen = (x * torch.rand(256) ** 2).split(1000)
    for widest, gain in [(256, 2.5), (128, 1.5)]:  # with errors made up for, and with scaling alone
        monkeypatch.setattr(quantization, "_WIDEST_FEEDBACK", widest)
        plain, fitted = (packed_layer(weight, 4, sample=each)(unseen) for each in (None, sample))
        assert squared_error(fitted, unseen @ weight.T) < squared_error(plain, unseen @ weight.T) / gain


def test_any_modules_linear_layers_can_be_packed():
    torch.manual_seed(0)
    network, x = (
        torch.nn.Sequential(torch.nn.Linear(50, 90), torch.nn.GELU(), torch.nn.Linear(90, 7)),
        torch.randn(9, 50),
    )
    expected = network(x).detach()
    pack_linears(network)
    assert 0 < squared_error(network(x), expected) < 1e-3
    with pytest.raises(ValueError, match="float32 rows of 50"):
        network(x.half())


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("llama", {"tie_word_embeddings": True, "num_key_value_heads": 4, "head_dim": 64}),
        ("llama", {"attention_bias": True, "mlp_bias": True, "num_attention_heads": 6}),
        ("qwen3", {"num_key_value_heads": 1}),
        ("qwen3", {"hidden_size": 72, "intermediate_size": 100, "head_dim": 24}),
        ("qwen2", {"hidden_size": 96, "intermediate_size": 100}),
        ("smollm3", {"no_rope_layers": [0, 1], "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}),
    ],
)
def test_each_instruction_set_matches_transformers(tmp_path, monkeypatch, family, options):
    expected = reference_logits(save_random(tmp_path / "model", family, **SHAPE | options), TOKENS)
    for name in KERNELS:
        monkeypatch.setenv("SUREFOOT_KERNEL", name)
        model = load(tmp_path / "model")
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


def test_idle_caches_give_up_their_pages_and_compute_the_same_again(folder, monkeypatch):
    monkeypatch.setattr(pages, "_KEPT_BYTES", 0)
    monkeypatch.setattr(backend, "_ROWS_A_PASS", 40)
    model = load_model(str(folder), precision="int8", context_window=160)
    texts = [[first, *TOKENS] for first in range(4)]
    expected = [all_logits(model, text)[-1] for text in texts]
    engines, passes = [Engine(model.backend) for _ in texts], rows_computed(model)
    for end in (140, 151):
        rows = [each.logits(text[:end], CallContext())[0] for each, text in zip(engines, texts, strict=True)]
        assert len(model.backend._pool._all) <= 160 // PAGE + 1
    assert all(map(torch.equal, rows, expected))
    assert max(passes) <= 40 + PAGE + 1
    passes.clear()
    engines[-1].logits([*texts[-1], 5], CallContext())
    assert passes == [1]


@pytest.mark.parametrize("first_length", [PAGE + 12, 3 * PAGE])
def test_a_shared_beginning_is_reused_to_its_last_token(folder, first_length):
    model, shared = load(folder), TOKENS[: PAGE + 9]
    expected = all_logits(load(folder), second := [*shared, 1, 2, 3])[-1]
    first = model.backend.new_cache()
    before = model.backend.forward(TOKENS[:first_length], first, 1)
    model.backend._pool._take_back(first)
    passes = rows_computed(model)
    assert torch.equal(Engine(model.backend).logits(second, CallContext())[0], expected)
    assert passes == [3]
    assert torch.equal(Engine(model.backend).logits(TOKENS[:first_length], CallContext()), before)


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
    for file in packed.rglob("*blocks.0.*"):
        file.write_bytes(file.read_bytes()[:100])
    assert torch.equal(all_logits(load(folder)), before)
    expected = reference_logits(save_random(folder, "qwen3", **SHAPE, initializer_range=0.1), TOKENS)
    assert (all_logits(load(folder)) - expected).norm() < 0.15 * expected.norm() < (before - expected).norm()
    load(folder.rename(folder.with_name("moved")))
    assert len(list(packed.glob("*/*"))) == 1


def test_a_first_start_that_is_stopped_is_taken_up_and_later_starts_pack_nothing(folder, packed, monkeypatch):
    def stop_midway(event):
        if event.done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load(folder, "int4", CallContext(on_progress=stop_midway))
    assert len(list(packed.rglob("int4-*"))) == 3
    resumed = all_logits(load(folder, "int4"))
    shutil.rmtree(packed)
    assert torch.equal(all_logits(load(folder, "int4")), resumed)
    monkeypatch.delattr(packer, "pack")
    assert torch.equal(all_logits(load(folder, "int4")), resumed)


def test_the_packed_weights_of_an_earlier_release_are_removed(folder, packed, tmp_path):
    (old := packed / "1acacf4ca04f91c92296" / "577a80b45be493b64191").mkdir(parents=True)
    (old / "source").symlink_to(tmp_path)
    (old / "model.embed_tokens").write_bytes(b"weights")
    load(folder)
    assert not old.parent.exists()


def test_a_cache_folder_that_cannot_be_written_changes_nothing(folder, tmp_path, monkeypatch):
    expected = all_logits(load(folder))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(folder / "config.json" / "assets"))
    assert torch.equal(all_logits(load(folder)), expected)


def test_the_fastest_instruction_set_is_used_unless_another_is_chosen(folder, monkeypatch):
    assert choose_instruction_set() == KERNELS[0]
    monkeypatch.setenv("SUREFOOT_KERNEL", "portable")
    assert choose_instruction_set() == "portable"
    monkeypatch.setenv("SUREFOOT_KERNEL", "sse")
    with pytest.raises(SurefootError, match="portable"):
        load(folder)
