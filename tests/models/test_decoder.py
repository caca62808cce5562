import pytest
import torch
import transformers
from models.tiny import SMALLEST, finish, reference_logits, save_random

from surefoot.core import CallContext, Request, UserMessage
from surefoot.core.hub import fetch_model
from surefoot.models import graphs, load_model
from surefoot.models.engine import Engine

PROSE = (
    "Gradient descent moves each weight a small step against the gradient of the loss. If the learning rate is "
    "too high the loss diverges, and if it is too low training takes a long time. Momentum keeps a running "
    "average of past gradients, which smooths the path and speeds it up along narrow valleys."
)
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
TOKENS = torch.randint(256, (40,), generator=torch.Generator().manual_seed(0)).tolist()


def assert_matches(model, network, tokens, tolerance=2e-4):
    """From an empty cache, for one token and for several on a filled one, and after a rewind."""
    engine, turned = Engine(model.backend), [*tokens[:12], *tokens[20:27]]
    for sequence, keep in [(tokens[:20], 20), (tokens[:21], 1), (tokens[:22], 1), (tokens, 6), (turned, 7)]:
        expected = reference_logits(network, sequence)[-keep:]
        torch.testing.assert_close(
            engine.logits(sequence, CallContext(), keep), expected, atol=tolerance, rtol=0
        )


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("llama", {"tie_word_embeddings": True}),
        ("llama", {"tie_word_embeddings": False, "num_key_value_heads": 4, "head_dim": 8}),
        ("llama", {"rope_parameters": LLAMA3_ROPE}),
        ("llama", {"attention_bias": True, "mlp_bias": True}),
        ("llama", {"max_shard_size": "60KB"}),
        ("qwen2", {}),
        ("smollm3", {"no_rope_layers": [0, 1], "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}),
        ("qwen3", {"head_dim": 32, "tie_word_embeddings": True}),
        ("qwen3", {"attention_bias": True}),
    ],
)
def test_logits_match_transformers_on_each_family(tmp_path, family, options):
    network = save_random(tmp_path, family, **options)
    assert (tmp_path / "model.safetensors.index.json").exists() == ("max_shard_size" in options)
    assert_matches(load_model(str(tmp_path), device="cpu", precision="float32"), network, TOKENS)


def test_a_real_model_matches_transformers_and_writes_the_same_through_it(exact):
    network = transformers.AutoModelForCausalLM.from_pretrained(fetch_model(SMALLEST), dtype=torch.float32)
    assert_matches(exact, network, exact.renderer.encode(PROSE)[:30], tolerance=2e-3)
    request = Request([UserMessage("What is the capital of France?")], max_tokens=10)
    _, reply = finish(load_model(f"hf:{SMALLEST}", device="cpu"), request)
    assert "Paris" in reply.text
    assert reply == finish(exact, request)[1]


@pytest.mark.parametrize(
    ("family", "options", "rewinds"),
    [
        ("mistral", {"sliding_window": 8}, True),
        ("gemma2", {"sliding_window": 8, "head_dim": 16}, True),
        ("gpt2", {}, True),
        ("mamba", {}, False),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}, False),
    ],
)
def test_other_architectures_run_on_the_same_engine(tmp_path, family, options, rewinds):
    network = save_random(tmp_path, family, **options)
    model = load_model(f"hf:{tmp_path}", device="cpu")
    assert model.backend.rewinds == rewinds
    assert_matches(model, network, TOKENS, tolerance=2e-3)
    assert finish(model, Request([UserMessage("Hello")], max_tokens=4))[1].usage.output_tokens == 4


def test_int8_predicts_as_full_precision_does(smallest, exact):
    tokens = exact.renderer.encode(PROSE)
    rounded, full = (
        Engine(model.backend).logits(tokens, CallContext(), len(tokens)).log_softmax(-1)
        for model in (smallest, exact)
    )
    divergence = (full.exp() * (full - rounded)).sum(-1).mean()
    assert 0 < divergence < 0.05


def test_sixteen_bit_weights_stay_close(tmp_path):
    expected = reference_logits(save_random(tmp_path, "qwen3"), TOKENS)
    model = load_model(str(tmp_path), device="cpu", precision="bfloat16")
    logits = Engine(model.backend).logits(TOKENS, CallContext(), 40)
    assert (logits - expected).norm() < 0.08 * expected.norm()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_caches_that_take_turns_in_the_gpus_workspace_match_transformers(tmp_path, monkeypatch, device):
    """On a CPU the same passes run, and are not recorded."""
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    monkeypatch.setattr(graphs, "_FEWEST_POSITIONS", 8)
    network = save_random(tmp_path, "qwen3")
    backend = graphs.GraphBackend(
        load_model(str(tmp_path), device=device, precision="float32").backend.decoder
    )
    engines = {Engine(backend): TOKENS, Engine(backend): TOKENS[::-1]}
    for end, keep in [(3, 2), (4, 1), (15, 3), (16, 1), (22, 6), (9, 4), (40, 20), (40, 1)]:
        for engine, tokens in engines.items():
            expected = reference_logits(network, tokens[:end])[-keep:]
            torch.testing.assert_close(
                engine.logits(tokens[:end], CallContext(), keep), expected, atol=5e-4, rtol=0
            )
