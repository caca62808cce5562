import pytest

from surefoot.agent import Agent, NotesPolicy
from surefoot.core import ToolError
from surefoot.retrieval import Embedder, NotesIndex
from surefoot.tools import tool
from surefoot.tools.code import CodeRunner


class Depot:
    """A small world of tools, which notes each call that reaches it."""

    def __init__(self):
        self.calls = []
        parcels = {1003: {"state": "shipped", "kg": 4}, 1005: {"state": "lost", "kg": 9}}

        @tool(read_only=True)
        def parcel_ids() -> list[int]:
            """List the parcels."""
            self.calls.append(("parcel_ids",))
            return list(parcels)

        @tool(read_only=True)
        def get_parcel(parcel_id: int) -> dict:
            """Get a parcel's state and kg."""
            self.calls.append(("get_parcel", parcel_id))
            if parcel_id not in parcels:
                raise ToolError(f"no parcel {parcel_id}")
            return parcels[parcel_id]

        @tool
        def refund(parcel_id: int) -> str:
            """Refund a parcel."""
            self.calls.append(("refund", parcel_id))
            parcels[parcel_id]["state"] = "refunded"
            return f"receipt R{parcel_id}"

        @tool
        def send(text: str, copies: int = 1) -> int:
            """Send a message, and get its number."""
            self.calls.append(("send", text))
            return 40 + len(self.changes)

        self.tools = [parcel_ids, get_parcel, refund, send]

    @property
    def changes(self):
        return [each for each in self.calls if each[0] in ("refund", "send")]


@pytest.fixture
def depot():
    return Depot()


NOTES = """# Project model

## Architecture

Our encoder has 12 layers. The encoder shares weights between its layers.
The last hidden state is read with x[7] in the code.

## Optimizers

We train with AdamW because it separates weight decay from the gradient step.
The batch size is 48 sentences.

## Team

The pilot study began in twenty nineteen. Marta wrote the data loader.
"""


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "lecture01.md").write_text(NOTES)
    return tmp_path / "notes"


@pytest.fixture
def assistant(notes, tmp_path, embedder):
    """Builds the notes assistant around a model, on real search and the real sandbox."""
    index = NotesIndex([notes], tmp_path / "store")
    index.embedder = embedder

    def build(model, tools=(), delegate=None, **options):
        policy = NotesPolicy(index, CodeRunner(tmp_path / "files"), delegate, tmp_path / "summaries")
        return Agent(model, tools, policy=policy, **options)

    yield build
    index.close()


@pytest.fixture(scope="session")
def embedder():
    return Embedder()
