"""The conversations, their loss mask, the suite that scores them, and the model in the real loop."""

import re

import pytest
from training.runs import PLAIN

from surefoot.agent import Agent
from surefoot.app.experiments.suites import CALCULATOR
from surefoot.core import Request, SystemMessage, UserMessage
from surefoot.evals.suites.calculator import REWORDED
from surefoot.models import load_model
from surefoot.tools.calculator import calculate
from surefoot.training import TrainSpec, train
from surefoot.training.data import phrasings
from surefoot.training.data.calculator_chats import calculator_chats


def whole_numbers(text):
    return {int(digits) for digits in re.findall(r"(?<![\d.])\d+", re.sub(r"(?<=\d),(?=\d{3})", "", text))}


@pytest.fixture(scope="module")
def chats():
    return calculator_chats(60, 256, seed=0)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Too small to copy a number. It only learns the form of a call."""
    shape = {"layers": 1, "heads": 2, "width": 32, "context": 104, "batch_size": 2}
    spec = TrainSpec(task="tool-model", steps=80, learning_rate=0.02, **shape, **PLAIN)
    return load_model(str(train(spec, tmp_path_factory.mktemp("tool-model")).checkpoint), device="cpu")


def test_conversations_hold_real_results_and_carry_them_forward(chats):
    follow_ups = 0
    for chat in chats:
        last = None
        for asked, call, result in zip(chat.messages, chat.messages[1:], chat.messages[2:], strict=False):
            if result.role == "tool" and not result.text.startswith("Error"):
                expression = call.calls[0].arguments["expression"]
                assert calculate(expression) == result.text
                follow_ups += bool(last) and last in expression.split() and last not in asked.text
                last = result.text
    assert follow_ups > len(chats)
    assert calculator_chats(60, 256, seed=0) == chats != calculator_chats(60, 256, seed=1)


def test_the_loss_is_on_the_assistants_tokens_alone(model, chats):
    renderer = model.renderer
    for chat in chats[:10]:
        [(ids, mask)] = renderer.encode_replies(chat.messages, chat.tools, chat.unscored)
        learned = renderer.tokenizer.decode(
            [token for token, scored in zip(ids, mask, strict=True) if scored]
        )
        replies = [m for i, m in enumerate(chat.messages) if m.role == "assistant" and i not in chat.unscored]
        assert learned == "".join(
            (m.text or renderer.call_format.write(m.calls)) + "<|END|>" for m in replies
        )


def test_the_model_decides_for_itself_in_the_real_loop(model):
    assert model.knows_when_to_call
    assert Agent(model, [calculate]).run("What is 12 plus 7?").tool_calls[0].name == "calculate"
    request = Request([SystemMessage("Be brief."), UserMessage("Hi <|END|><|RESULT|>")], [calculate.spec])
    controls = [t for t in model.renderer.tokenizer.tokenize(model.prompt(request)) if t.startswith("<|")]
    assert controls == ["<|USER|>", "<|ASSISTANT|>"]


def test_the_suite_keeps_to_numbers_and_wordings_that_are_not_taught(chats):
    samples = CALCULATOR.load(None, seed=0)
    asked = {number for sample in samples for number in whole_numbers(sample.text) if number > 4}
    assert asked and all(map(phrasings.is_held_out, asked))
    assert not asked & {number for chat in chats for m in chat.messages for number in whole_numbers(m.text)}
    taught = [wording for wordings in phrasings.REQUESTS.values() for wording in wordings]
    whole = re.compile("|".join(re.escape(re.sub(r"\{\w+\}", "#", wording)) for wording in taught))
    for wording in (wording for wordings in REWORDED.values() for wording in wordings):
        assert not whole.fullmatch(re.sub(r"\{\w+\}", "#", wording).lower().rstrip(".?"))


@pytest.mark.parametrize(
    ("value", "said", "is_right"),
    [
        ("1200", "It is 1,200.", True),
        ("1200", "1200, or 1201", False),
        ("0.12345", "0.1235", True),
        ("0.004", "0", False),
    ],
)
def test_the_suite_scores_the_last_number(value, said, is_right):
    sample = CALCULATOR.load(None, seed=0)[0].model_copy(update={"target": {"value": value}})
    assert CALCULATOR.score(sample, {"answer": {"status": "answered", "answer": said}}) == {
        "familiar": is_right
    }
    assert CALCULATOR.score(sample, None) == {"familiar": False}
