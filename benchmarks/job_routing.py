"""How often a chat message goes to the sub-agent, for wishes to train and for questions that only speak of it.

python benchmarks/job_routing.py QUESTIONS.jsonl
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from surefoot.agent import Agent
from surefoot.agent.classifying import Features
from surefoot.agent.experiments import Gate
from surefoot.agent.notes.intents import route_examples
from surefoot.agent.turn import Steps, Turn
from surefoot.app import load_settings
from surefoot.app.assemble import open_model
from surefoot.core import Answer, CallContext, Prompted
from surefoot.retrieval import Embedder

DATA = Path(__file__).with_name("data")


def records(file: Path) -> list[dict]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def main(questions: Path, store: Path) -> None:
    settings = load_settings()
    features = Features(Embedder(settings.embedder))
    gate = Gate(features, store, [message for message, _ in route_examples()])

    def policy(turn: Turn) -> Steps[Answer]:
        return Answer(status="answered", answer="jobs" if (yield from gate.is_for_jobs(turn)) else "")

    agent = Agent(open_model(settings, CallContext()), policy=policy)
    agent.run("train a model")  # Fits the classifier and fills the cache.
    requests = records(DATA / "delegation-development.jsonl")
    groups = {
        "questions": [record["question"] for record in records(questions)],
        "talk about training": (DATA / "talk-about-training.txt").read_text(encoding="utf-8").splitlines(),
        "requests": [record["request"] for record in requests if record["jobs"] or "running" in record],
    }
    for name, messages in groups.items():
        asked, handed, seconds = 0, 0, []
        for message in messages:
            features.of([message])  # The assistant embeds each message anyway.
            started = time.process_time()
            *events, finished = agent.stream(message)
            seconds.append(time.process_time() - started)
            asked += any(isinstance(event, Prompted) for event in events)
            handed += (is_handed := bool(finished.answer.answer))
            if is_handed != (name == "requests"):
                print(f"  wrong: {message}")
        print(
            f"{name}: {len(messages)} messages, {asked} put to the language model, {handed} handed over, "
            f"median {median(seconds) * 1000:.1f} ms of CPU"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
