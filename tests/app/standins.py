"""Stand-ins for the model, the policy and the embedder, so that the parts around them get known answers.

The question's first word picks the script. Run this file to get the command line with them in place.
"""

import json
import sys
import zlib

import numpy as np
from scripted import Hang, ScriptedModel, is_for_program

from surefoot.agent.experiments import hand_over
from surefoot.agent.window import Prompt
from surefoot.app import assemble
from surefoot.app.agents import builder
from surefoot.core import Answer, Checked, Citation, Reply, Request, ToolCall, Usage, UserMessage
from surefoot.retrieval import Embedder
from surefoot.retrieval.embedder import Encoded
from surefoot.retrieval.words import WORD
from surefoot.tools.calculator import calculate
from surefoot.tools.notes import SearchResult, notes_tools

DRAFT = "A wild guess"


def requested_program(request):
    asked = next(each.text for each in reversed(request.messages) if "Request: " in each.text)
    return asked.rpartition("Request: ")[2]


def guess(request):
    if is_for_program(request):
        return request.start + requested_program(request)
    text = "".join(f"{DRAFT} {row} \x1b[2J[red]\n" for row in range(60))
    if request.messages[-1].text.startswith("hang"):
        return Hang(text)
    return Reply(text, usage=Usage(prompt_tokens=41, cached_tokens=7, output_tokens=3))


def no_opinion(request, options):
    return dict.fromkeys(options, 1 / len(options))


class Policy:
    def __init__(self, index, code, delegate, summaries):
        self.tools = [notes_tools(index), calculate, code, *filter(None, [delegate])]

    def prepare(self, context):
        pass

    def __call__(self, turn):
        script, _, rest = turn.question.partition(" ")
        if script == "say":
            return Answer(status="answered", answer=rest)
        if script == "recall":
            return Answer(status="answered", answer=f"Earlier: {[each.question for each in turn.history]}")
        if script.startswith("start_training"):
            return (yield from hand_over(turn))
        if script == "call":
            name, _, arguments = rest.partition(" ")
            result = yield from turn.call(ToolCall(name=name, arguments=json.loads(arguments)))
            return Answer(status="answered", answer=f"Outcome {result.failure or 'ok'}: {result.text}")
        return (yield from self._from_notes(turn, script))

    def _from_notes(self, turn, script):
        result = yield from turn.call(
            ToolCall(name="search_notes", arguments={"query": turn.question, "k": 1})
        )
        [passage] = SearchResult.model_validate(result.data).passages
        yield from turn.generate(
            "answer", Prompt([], [UserMessage(turn.question)], []), Request(), draft=True
        )
        yield Checked("support", False, "no passage says so")
        if script == "unknown":
            return Answer(status="not_in_notes", answer="Your notes do not say.", nearest=[passage])
        citation = Citation(quote=passage.text, **passage.model_dump(exclude={"text"}))
        return Answer(status="answered", answer=f"Checked: {passage.text}", citations=[citation])


def embed_words(self, texts, context, are_queries):
    """Stands in for the embedder's weights, since importing them costs a process ten seconds."""
    encoded = []
    for text in texts:
        words = np.eye(64, dtype=np.float32)[
            [zlib.crc32(word.encode()) % 64 for word in WORD.findall(text.lower())]
        ]
        vector = words.sum(0) + 1e-3
        encoded.append(Encoded(vector / np.linalg.norm(vector), words))
    return encoded


def install(patch):
    """Returns the list of the models that get loaded."""
    loaded = []
    patch(
        builder,
        "load_model",
        lambda name, **options: loaded.append(name) or ScriptedModel(guess, no_opinion),
    )
    patch(assemble, "NotesPolicy", Policy)
    patch(Embedder, "encode", embed_words)
    return loaded


if __name__ == "__main__":
    from surefoot.cli.main import main

    install(setattr)
    if "--scripted-trainer" in sys.argv:
        from delegation import trainer

        sys.argv.remove("--scripted-trainer")
        trainer.install(setattr)
    main()
