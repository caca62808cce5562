"""One of the processes that torchrun starts."""

import os
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import torch
from torch import distributed

from ..core import CallContext, Cancelled, SurefootError
from .costs import estimate_one
from .material import gather
from .parallel import NEWS_MARK, News
from .recipe import Recipe
from .trainer import run_trainer


def main(meeting: Path, folder: Path) -> int:
    recipe, rank = Recipe.model_validate_json((meeting / "recipe.json").read_bytes()), int(os.environ["RANK"])

    def tell(news: News) -> None:
        if rank == 0 or news.failure:
            with suppress(BrokenPipeError):
                os.write(sys.stdout.fileno(), f"{NEWS_MARK}{news.model_dump_json()}\n".encode())

    context = CallContext(lambda progress: tell(News(progress=progress)))
    threading.Thread(target=_cancel_when_stdin_closes, args=[context], daemon=True).start()
    try:
        _join(recipe, rank, meeting)
        material = replace(gather(recipe, context), recipe=recipe)
        tell(
            News(
                trained=run_trainer(
                    material, estimate_one(material), folder, context, lambda row: tell(News(row=row))
                )
            )
        )
    except SurefootError as error:
        tell(News(failure=str(error)))
        return 1
    except Cancelled:
        pass
    distributed.destroy_process_group()
    return 0


def _join(recipe: Recipe, rank: int, meeting: Path) -> None:
    if recipe.device == "mps":
        raise SurefootError("Several processes need the device cuda or cpu.")
    if on_gpus := recipe.device != "cpu" and torch.cuda.is_available():
        if (gpus := torch.cuda.device_count()) < recipe.processes:
            raise SurefootError(
                f"{recipe.processes} processes need as many GPUs, and this machine has {gpus}."
            )
        torch.cuda.set_device(rank)
    store = distributed.FileStore(str(meeting / "ranks"), recipe.processes)  # pyright: ignore[reportPrivateImportUsage]
    distributed.init_process_group(
        "nccl" if on_gpus else "gloo", store=store, rank=rank, world_size=recipe.processes
    )


def _cancel_when_stdin_closes(context: CallContext) -> None:
    os.read(sys.stdin.fileno(), 1)
    context.cancel.set()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
