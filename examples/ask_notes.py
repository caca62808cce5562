"""Answer from a folder of notes, with checked citations."""

import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from surefoot.agent import Agent, NotesPolicy
from surefoot.app.folders import SAMPLE_NOTES
from surefoot.models import load_model
from surefoot.retrieval import NotesIndex

with TemporaryDirectory() as store, closing(NotesIndex([SAMPLE_NOTES], Path(store))) as index:
    agent = Agent(load_model(*sys.argv[1:]), policy=NotesPolicy(index))
    answer = agent.run("How many layers does BERT-base have?")
print(answer.answer)
for citation in answer.citations:
    print(f"{Path(citation.path).name}{citation.locator()} {citation.quote}")
