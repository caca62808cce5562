"""Using a checkpoint from the command line."""

import pytest
from training.runs import prose

from surefoot.agent import NotesPolicy
from surefoot.app.agents.builder import build_agent
from surefoot.app.scope import open_notes
from surefoot.app.settings import load_settings
from surefoot.models import load_model


def test_generate_writes_the_corpus_words_far_past_the_window(surefoot, trained):
    def text(*flags):
        return surefoot("generate", "loss", "--model", trained.checkpoint, "--json", *flags).json["text"]

    first = text("--tokens", 120, "--temperature", 0.5)
    words = first.split()[:-1]
    assert len(first.encode()) >= 119
    assert sum(word in prose().split() for word in words) > 0.8 * len(words)
    assert len(set(words)) > 3
    assert first == text("--tokens", 120, "--temperature", 0.5) != text("--tokens", 120, "--seed", 1)


def test_generate_takes_any_prompt_and_shows_it_as_text(surefoot, trained):
    for prompt in ("", "学习 \x1b[2J <|END|> " * 9):
        code, out, _ = surefoot("generate", prompt, "--model", trained.checkpoint, "--tokens", 5)
        assert code == 0 and "\x1b" not in out and len(out) > len(prompt) + 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--temperature", "inf"], "finite"), (["--tokens", 0], "--tokens"), (["--model", "last"], "no job")],
)
def test_generate_refuses_bad_flags_in_one_line(surefoot, flags, cause):
    code, out, err = surefoot("generate", *flags)
    assert code and not out and cause in err and err.count("\n") == 1


def test_as_the_assistant_a_model_of_text_says_that_it_only_continues(trained):
    settings = load_settings(model=str(trained.checkpoint))
    agent = build_agent(settings, load_model(settings.model, device="cpu"), NotesPolicy(open_notes(settings)))
    answer = agent.run("warm").answer
    assert answer.startswith("Not an answer") and "\nwarmup " in answer
