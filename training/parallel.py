"""Training in several processes of one machine, through torchrun.

They meet through files and talk over loopback. torchrun's default store would listen on every interface.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from ..core import CallContext, Cancelled, Progress, SurefootError
from .recipe import Recipe
from .results import Row, Trained

NEWS_MARK = "surefoot-news "
_LOG_FILE = "torchrun.log"


class News(BaseModel):
    """One line from a process to the one that started torchrun."""

    progress: Progress | None = None
    row: Row | None = None
    trained: Trained | None = None
    failure: str | None = None


def train_in_processes(
    recipe: Recipe, folder: Path, context: CallContext, on_row: Callable[[Row], None]
) -> Trained:
    trained = failure = None
    with tempfile.TemporaryDirectory() as meeting, (folder / _LOG_FILE).open("w") as log:
        (Path(meeting) / "recipe.json").write_text(recipe.model_dump_json(), encoding="utf-8")
        # The processes stop when their stdin closes, so they cannot outlive this one, however it ends.
        with subprocess.Popen(
            _command(recipe.processes, meeting, folder),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=_environment(),
            encoding="utf-8",
            start_new_session=True,
        ) as torchrun:
            assert torchrun.stdin and torchrun.stdout
            for line in (line for line in torchrun.stdout if line.startswith(NEWS_MARK)):
                news = News.model_validate_json(line.removeprefix(NEWS_MARK))
                trained, failure = trained or news.trained, failure or news.failure
                if news.progress:
                    context.on_progress(news.progress)
                if news.row:
                    on_row(news.row)
                if context.cancel.is_set():
                    torchrun.stdin.close()
    if trained:
        return trained
    if context.cancel.is_set() and not failure:
        raise Cancelled
    raise SurefootError(failure or f"A training process died. Its output is in {folder / _LOG_FILE}")


def _command(processes: int, meeting: str, folder: Path) -> list[str]:
    return [
        *(sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={processes}"),
        *("--rdzv-backend=c10d", "--rdzv-conf=store_type=file", f"--rdzv-endpoint={meeting}/agent"),
        *(
            "--local-addr=127.0.0.1",
            f"--log-dir={meeting}",
            "-m",
            f"{__package__}.rank",
            meeting,
            str(folder),
        ),
    ]


def _environment() -> dict[str, str]:
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    return dict(os.environ) | {
        "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1",
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
        "PYTHONSAFEPATH": "1",
        "PYTHONIOENCODING": "utf-8",
    }
