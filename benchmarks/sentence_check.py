"""The sentence check on RAGTruth's answers. An answer passes if the check would drop none of its sentences.

python benchmarks/sentence_check.py QA.jsonl FIRST_LINE LAST_LINE
"""

import json
import sys
from pathlib import Path

from surefoot.agent import Agent
from surefoot.agent.notes.citations import check
from surefoot.agent.notes.reader import Reading
from surefoot.agent.turn import Steps, Turn
from surefoot.core import Answer, Passage, Reply
from surefoot.models import load_model


def main(file: Path, first: int, last: int) -> None:
    rows = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()[first - 1 : last]]
    answers: list[tuple[bool, bool]] = []  # is it labelled faulty, and was it flagged
    sentences: list[tuple[bool, bool]] = []

    def checking(turn: Turn) -> Steps[Answer]:
        texts = filter(str.strip, row["source"]["passages"].split("\n\n"))
        passages = [Passage(path="passages", start_line=1, end_line=1, text=text) for text in texts]
        for response in row["responses"]:
            checked = yield from check(Reading(turn, passages, turn.question), Reply(response["response"]))
            answers.append((bool(response["labels"]), not all(each.is_sound for each in checked)))
            spans = [label["text"].strip() for label in response["labels"]]
            sentences.extend(
                (any(s in e.text or e.text in s for s in spans), not e.is_sound) for e in checked
            )
        return Answer(status="answered", answer="")

    agent = Agent(load_model(), policy=checking)
    for number, row in enumerate(rows, first):
        agent.run(row["source"]["question"])
        print(f"To line {number}: answers {summary(answers)}; sentences {summary(sentences)}", flush=True)


def summary(pairs: list[tuple[bool, bool]]) -> str:
    caught, missed, dropped, kept = (
        pairs.count((bad, flag)) for bad in (True, False) for flag in (True, False)
    )
    balanced = (caught / max(1, caught + missed) + kept / max(1, kept + dropped)) / 2
    return (
        f"{balanced:.0%} (caught {caught} of {caught + missed} faulty, kept {kept} of {kept + dropped} sound)"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
