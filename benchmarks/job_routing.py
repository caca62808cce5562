"""How often a chat message goes to the sub-agent, for wishes to train and for questions that only speak of it.

python benchmarks/job_routing.py QUESTIONS.jsonl
"""

import json
import sys
from pathlib import Path

from surefoot.agent import Agent
from surefoot.agent.notes.routing import Route, route
from surefoot.agent.turn import Steps, Turn
from surefoot.core import Answer
from surefoot.models import load_model

DATA = Path(__file__).with_name("data")


def records(file: Path) -> list[dict]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def routed(turn: Turn) -> Steps[Answer]:
    return Answer(
        status="answered",
        answer=(yield from route(turn, [], [Route.TOOL, Route.TABLE, Route.MARK, Route.AGAIN])),
    )


def main(questions: Path) -> None:
    agent, requests = Agent(load_model(), policy=routed), records(DATA / "delegation-development.jsonl")
    groups = {
        "questions": [record["question"] for record in records(questions)],
        "talk about training": (DATA / "talk-about-training.txt").read_text(encoding="utf-8").splitlines(),
        "requests": [record["request"] for record in requests if record["jobs"] or "running" in record],
    }
    for name, messages in groups.items():
        routes = {message: Route(agent.run(message).answer) for message in messages}
        for message, chosen in routes.items():
            if chosen != (Route.JOBS if name == "requests" else Route.NOTES):
                print(f"  {chosen.name}: {message}")
        print(f"{name}: {list(routes.values()).count(Route.JOBS)} of {len(messages)} handed over", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
