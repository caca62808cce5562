"""Stands in for the trainer in a real job, since importing torch costs each job seconds. The seed picks its fate."""

import os
import signal
import sys
from pathlib import Path

from surefoot.jobs.worker import Order, Report, working

EXITS, IS_KILLED_ONCE, WAITS = 101, 102, 103
EARLY_LOSS = 7.654


def install(patch):
    from surefoot.app.experiments import orders

    patch(orders, "COMMAND", (__file__,))


def train(spec, output, worker):
    worker.report(Report(metrics={"val_loss": EARLY_LOSS}))
    if spec["seed"] == EXITS:
        print("last words")
        os._exit(1)
    if spec["seed"] == IS_KILLED_ONCE and not (output / "killed").exists():
        (output / "killed").touch()
        signal.raise_signal(signal.SIGKILL)
    while spec["seed"] == WAITS and not (output.parents[1] / "go").exists():
        worker.context.report("Training", 1, 4)
        worker.context.cancel.wait(0.05)
        worker.context.raise_if_cancelled()
    for name in ("config.json", "model.safetensors"):
        (output / name).write_text("{}")
    loss = 3.21 if spec["warmup_steps"] else 4.56
    return Report(state="succeeded", metrics={"val_loss": loss}, checkpoint=str(output))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    order = Order.read(folder)
    with working() as worker:
        scored = Report(state="succeeded", metrics={"right": 0.25, "n": 8})
        worker.report(train(order.spec, folder / "output", worker) if order.kind == "training" else scored)
