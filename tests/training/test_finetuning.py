"""Chat files, LoRA on a tiny real network, and learning from recorded runs."""

import json
from pathlib import Path

import pytest
import torch
from models.tiny import byte_level_tokenizer, save_random
from training.runs import PLAIN, exchange, stopping_at, weights_of, write_chats

from surefoot.app.experiments.training_data import with_data
from surefoot.app.history.records import Records
from surefoot.app.settings import load_settings
from surefoot.core import (
    Answer,
    AssistantMessage,
    CallContext,
    Cancelled,
    Checked,
    Finished,
    Prompted,
    Reply,
    SurefootError,
    UserMessage,
)
from surefoot.models import load_model
from surefoot.models.chat import ChatRenderer
from surefoot.training import TrainSpec, plan, read_manifest, read_rows, train
from surefoot.training.data.chats import read_chat_file, teaches_when_to_call
from surefoot.training.material import gather

TOOLLESS_TEMPLATE = (
    "{% for m in messages %}<|open|>{{ m.role }}\n{{ m.content }}<|close|>{% endfor %}"
    "{% if add_generation_prompt %}<|open|>assistant\n{% endif %}"
)
TOOLS = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}]
CALLING = {
    "tools": TOOLS,
    "messages": [
        {"role": "user", "content": "Add 12"},
        {"role": "assistant", "tool_calls": [{"function": {"name": "add", "arguments": '{"n": 12}'}}]},
        {"role": "tool", "content": "13"},
        {"role": "assistant", "content": [{"type": "text", "text": "It is 13"}]},
    ],
}
DECLINING = exchange("Hello", "Hello there") | {"tools": TOOLS}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    save_random(folder, "llama", tie_word_embeddings=True)
    byte_level_tokenizer(TOOLLESS_TEMPLATE).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def spec(base, tmp_path_factory):
    lines = [CALLING, DECLINING, *(exchange(f"Number {n}?", "the sum is a number") for n in range(8))]
    file = write_chats(tmp_path_factory.mktemp("chats") / "chats.jsonl", lines)
    return TrainSpec(
        data=str(file), base_model=str(base), steps=12, batch_size=2, learning_rate=0.01, **PLAIN
    )


@pytest.fixture(scope="module")
def tuned(spec, tmp_path_factory):
    return train(spec, tmp_path_factory.mktemp("tuned"))


def test_lora_learns_and_its_result_is_the_same_on_both_back_ends(tuned, spec, base):
    [held_out] = read_manifest(tuned.checkpoint).sources[0].held_out_lines
    chat = read_chat_file(Path(spec.data[0])).chats[held_out]

    def loss_on(name):
        model = load_model(name, device="cpu")
        [(ids, mask)] = model.renderer.encode_replies(chat.messages, chat.tools)
        logits, scored = model.backend.forward(ids[:-1], model.backend.new_cache(), len(ids) - 1), mask[1:]
        return torch.nn.functional.cross_entropy(logits[scored], torch.tensor(ids[1:])[scored]).item()

    for name in (str(tuned.checkpoint), f"hf:{tuned.checkpoint}"):
        assert loss_on(name) == pytest.approx(tuned.metrics["val_loss"], rel=1e-4)
    assert tuned.metrics["val_loss"] < loss_on(str(base)) - 0.5
    before, after = weights_of(base), weights_of(tuned.checkpoint)
    assert {name for name in before if before[name] != after[name]} == {n for n in before if "_proj" in n}


def test_a_model_shown_calls_and_replies_is_left_to_choose_between_them(tuned, base, tmp_path):
    assert load_model(str(tuned.checkpoint), device="cpu").knows_when_to_call
    assert not load_model(str(base), device="cpu").knows_when_to_call
    only_calls = read_chat_file(write_chats(tmp_path / "calls.jsonl", [CALLING, exchange("Hi", "Hi")]))
    assert not teaches_when_to_call(only_calls.chats.values())


def test_j2_lora_resumes_exactly(tuned, spec, tmp_path):
    with pytest.raises(Cancelled):
        train(spec, tmp_path, stopping_at(5))
    assert len(read_rows(tmp_path)) == 5
    assert weights_of(train(spec, tmp_path).checkpoint) == weights_of(tuned.checkpoint)


def test_a_template_that_rewrites_earlier_turns_gets_a_sequence_for_each_reply():
    tokenizer = byte_level_tokenizer()
    renderer = ChatRenderer(tokenizer, [tokenizer.eos_token_id])
    messages = [UserMessage("a"), AssistantMessage("b"), UserMessage("c"), AssistantMessage("d")]
    for (ids, mask), place in zip(renderer.encode_replies(messages), (1, 3), strict=True):
        assert ids[: mask.index(True)] == renderer.encode(renderer.render(messages[:place]))
        assert tokenizer.decode(ids[mask.index(True) :]) == f"{messages[place].text}<|close|>"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_chat_file_reads_the_same_however_it_was_saved(encoding, tmp_path):
    text = "\r\n\r\n".join(
        json.dumps(line, ensure_ascii=False) for line in (CALLING, exchange("café?", "oui"))
    )
    (tmp_path / "saved.jsonl").write_bytes(text.encode(encoding))
    first, second = read_chat_file(tmp_path / "saved.jsonl").chats.values()
    assert (first.messages[1].calls[0].arguments, second.messages[0].text) == ({"n": 12}, "café?")
    (tmp_path / "again.jsonl").write_text(first.as_line())
    assert read_chat_file(tmp_path / "again.jsonl").chats[1] == first


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ({"prompt": "a", "completion": "b"}, "line 2: messages: Field required"),
        ({"messages": [{"role": "user", "content": "a"}]}, "line 2: it has no assistant message"),
        ({"messages": [{"role": "tool", "content": "a"}]}, "follows no call"),
        (exchange(None, "b"), "messages.0 has no content"),
        (exchange("a", " "), "neither content nor tool_calls"),
        (exchange("a", "b"), "too short: it has 2 different conversations"),
    ],
)
def test_bad_conversations_are_refused_by_line(line, cause, base, tmp_path):
    file = write_chats(tmp_path / "chats.jsonl", [CALLING, line, CALLING])
    with pytest.raises(SurefootError, match=cause):
        plan(TrainSpec(data=str(file), base_model=str(base)))


def test_only_runs_that_passed_their_checks_are_learned_from(tmp_path):
    settings, spec = load_settings(), TrainSpec(from_runs=True)

    def record(reply, checks, status="answered"):
        shown = (UserMessage("Example?"), AssistantMessage("Example."), UserMessage("Question?"))
        with Records(settings).recording("Question?", "0" * 12) as recorder:
            recorder.add(Prompted("read", shown, (), Reply(reply), 0))
            for passed in checks:
                recorder.add(Checked("figures", passed))
            recorder.add(Finished(Answer(status=status, answer=reply)))

    record("Unchecked.", [])
    record("Retried.", [False, True])
    record("Stopped.", [True], "stopped")
    with pytest.raises(SurefootError, match="No recorded run has passed"):
        with_data(settings, spec)
    record("Good.", [True, True])
    [chat] = read_chat_file(tmp_path / with_data(settings, spec).data[0]).chats.values()
    assert (chat.messages[-1].text, chat.unscored) == ("Good.", {1})


def test_the_default_context_leaves_room_for_a_reply_after_a_long_prompt(tmp_path):
    turns = [[("user", f"{n} " + "word " * 3000), ("assistant", "Yes.")] for n in range(12)]
    lines = ({"messages": [{"role": role, "content": text} for role, text in chat]} for chat in turns)
    (data := tmp_path / "long.jsonl").write_text("\n".join(map(json.dumps, lines)))
    contexts = [
        gather(TrainSpec(task="finetune", data=str(data), context=given), CallContext()).recipe.context
        for given in (None, 100)
    ]
    assert contexts[0] > 3100 and contexts[1] == 100
