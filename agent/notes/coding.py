"""Code: the model writes a program, and the answer is what the program printed."""

from collections.abc import Mapping
from pathlib import Path

from ...core import Answer, AssistantMessage, Message, ToolCall, UserMessage
from ...tools.code import CodeResult
from ..deciding import worked
from ..fitting import Prompt, clip
from ..programs import OPENING, TERSE, earlier_program, write_code
from ..turn import Steps, Turn

# Examples make its other programs worse, but without this one it reaches for pandas, which may not be installed.
_FILE_EXAMPLE = worked(
    [
        (
            "File trips.csv begins:\ncity,km\nLyon,12.5\n\nwhat is the median km",
            f"{OPENING}import csv\nimport numpy as np\n\n"
            'rows = list(csv.DictReader(open("trips.csv", encoding="utf-8-sig")))\n'
            'print(np.median([float(row["km"]) for row in rows]))\n```',
        )
    ]
)
_ATTEMPTS = 3
_PREVIEW_BYTES, _SHOWN_CHARS = 300, 4000


def write_and_run(turn: Turn, attachments: Mapping[str, Path]) -> Steps[Answer]:
    """The program comes as a fenced block, which is how small models have seen code, not as a JSON string."""
    task = "\n\n".join([*(_preview(name, file) for name, file in attachments.items()), turn.standalone])
    messages: list[Message] = [UserMessage(task)]
    fixed = [*TERSE.fixed, *(_FILE_EXAMPLE if attachments else [])]
    tried: set[str] = set()
    outcome = ""
    for _ in range(_ATTEMPTS if turn.aids.retry else 1):
        code = yield from write_code(turn, Prompt(fixed, messages, earlier_program(turn)))
        if code in tried:
            break
        tried.add(code)
        result = yield from turn.call(ToolCall(name="run_python", arguments={"code": code}))
        run = CodeResult.model_validate(result.data) if result.data else None
        if run and not result.failure and (run.stdout.strip() or run.files):
            return Answer(status="answered", answer=_report(run))
        outcome = result.text
        if result.failure == "unavailable":
            break
        complaint = f"That did not work:\n{clip(outcome, 600)}\nWrite the whole program again, corrected."
        messages += [AssistantMessage(f"{OPENING}{code}\n```"), UserMessage(complaint)]
    return Answer(
        status="stopped", reason="code_failed", answer=f"The code did not work. {clip(outcome, 600)}"
    )


def _preview(name: str, file: Path) -> str:
    try:
        with file.open("rb") as content:
            head = content.read(_PREVIEW_BYTES)
    except OSError:  # the code runner reports it
        head = b""
    lines = head.decode("utf-8-sig", errors="replace").splitlines()[:3]
    return (
        "\n".join([f"File {name} begins:", *lines])
        if lines and b"\0" not in head
        else f"File {name} is there."
    )


def _report(run: CodeResult) -> str:
    printed = clip(run.stdout.strip(), _SHOWN_CHARS)
    parts = [f"The code printed:{chr(10) if chr(10) in printed else ' '}{printed}"] if printed else []
    if run.files:
        parts.append(f"It saved {', '.join(Path(file).name for file in run.files)}.")
    return "\n".join(parts)
