import pytest
import torch
from models.tiny import Recording, finish, save_random

from surefoot.core import (
    AssistantMessage,
    CallContext,
    Cancelled,
    Request,
    Sampling,
    SurefootError,
    UserMessage,
)
from surefoot.models import load_model
from surefoot.models.engine import Engine, sample
from surefoot.models.local import LocalSession

HELLO = Request([UserMessage("Hello there")], max_tokens=12)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    save_random(folder := tmp_path_factory.mktemp("model"), "llama")
    return load_model(str(folder), device="cpu", precision="float32")


def test_five_turns_prefill_only_new_tokens_and_match_an_uncached_run(exact):
    backend = Recording(exact.backend.decoder)
    engine = Engine(backend, drafts=False)
    session, messages, previous = LocalSession(exact, engine), [], 0
    for question in ["Hi!", "Name a colour.", "And a fruit?", "Why?", "Thanks."]:
        messages.append(UserMessage(question))
        backend.passes.clear()
        _, reply = finish(session, Request(messages, max_tokens=3))
        usage = reply.usage
        assert usage.cached_tokens >= previous
        assert backend.passes[0] == usage.prompt_tokens - usage.cached_tokens
        assert set(backend.passes[1:]) == {1}
        previous = usage.prompt_tokens + usage.output_tokens - 1
        messages.append(AssistantMessage(reply.text))
    tokens = exact.renderer.encode(exact.prompt(Request(messages)))
    uncached = Engine(exact.backend).logits(tokens, CallContext())
    torch.testing.assert_close(engine.logits(tokens, CallContext()), uncached, atol=2e-3, rtol=0)


@pytest.mark.parametrize("temperature", [0, 0.7])
def test_drafts_save_passes_and_change_nothing(exact, temperature):
    prompt, runs = exact.renderer.encode(" red green blue cyan pink gold" * 4), []
    for drafts in (True, False):
        backend = Recording(exact.backend.decoder)
        tokens = Engine(backend, drafts).generate(prompt, 10, Sampling(temperature), None, CallContext())
        runs.append((list(tokens), len(backend.passes)))
    assert runs[0][0] == runs[1][0]
    assert runs[0][1] < runs[1][1] == 10


def test_a_seed_fixes_what_is_sampled(tiny):
    def written(seed):
        return finish(tiny, Request(HELLO.messages, max_tokens=12, sampling=Sampling(1.0, seed=seed)))[1].text

    assert written(1) == written(1) != written(2)


def test_top_p_leaves_out_the_tail():
    logits, generator = torch.tensor([0.05, 0.6, 0.05, 0.3]).log(), torch.Generator().manual_seed(0)
    assert {sample(logits, Sampling(1.0, top_p=0.8), generator) for _ in range(200)} == {1, 3}


def test_a_prompt_read_in_pieces_matches_one_pass(tiny):
    tokens = [i * 7 % 256 for i in range(800)]
    whole = tiny.backend.forward(tokens, tiny.backend.new_cache(), 3)
    torch.testing.assert_close(
        Engine(tiny.backend).logits(tokens, CallContext(), 3), whole, atol=1e-4, rtol=0
    )


@pytest.mark.parametrize(("prefix", "layers"), [("", "decoder.blocks"), ("hf:", "model.model.layers")])
def test_an_interrupt_inside_a_pass_leaves_the_session_right(tmp_path, prefix, layers):
    save_random(tmp_path, "llama")
    model = load_model(f"{prefix}{tmp_path}", device="cpu", precision="float32")
    session = model.open_session()
    _, expected = finish(session, HELLO)
    network, _, path = layers.partition(".")

    def interrupt(*_):
        raise KeyboardInterrupt

    second_layer = getattr(model.backend, network).get_submodule(path)[1]
    with second_layer.register_forward_pre_hook(interrupt), pytest.raises(KeyboardInterrupt):
        finish(session, Request([UserMessage("Hello, the sum is a number")]))
    assert finish(session, HELLO)[1].text == expected.text


def test_cancelling_ends_a_reply_and_the_session_goes_on(tiny):
    session, context = tiny.open_session(), CallContext()
    stream = session.stream(Request(HELLO.messages), context)
    next(stream)
    context.cancel.set()
    with pytest.raises(Cancelled):
        list(stream)
    assert finish(session, HELLO)[1].text == finish(tiny, HELLO)[1].text


def test_nothing_is_read_past_the_models_last_position(tmp_path):
    save_random(tmp_path, "gpt2", max_position_embeddings=48)
    model = load_model(f"hf:{tmp_path}", device="cpu")
    assert len(list(Engine(model.backend).generate([1, 2, 3] * 15, 3, Sampling(), None, CallContext()))) == 3
    _, reply = finish(model, Request(HELLO.messages))
    assert reply.cut_off
    assert reply.usage.prompt_tokens + reply.usage.output_tokens == 48
    with pytest.raises(SurefootError, match="window holds 48"):
        finish(model, Request([UserMessage("x" * 60)]))
    with pytest.raises(SurefootError, match="window holds 48"):
        model.open_session().choose(HELLO, ["x" * 60 + "a", "x" * 60 + "b"], CallContext())


def test_choosing_gives_a_distribution_over_the_options(smallest):
    options = [f"The capital of France is {city}." for city in ("Rome", "Paris")] + ["The capital"]
    request = Request([UserMessage("What is the capital of France?")])
    choice = smallest.open_session().choose(request, options, CallContext())
    assert choice.best == options[1]
    assert sum(choice.probabilities.values()) == pytest.approx(1)
