"""A kind of job that needs no torch: it counts, saving each step, and then misbehaves as its spec says."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from pydantic import BaseModel

from surefoot.core import SurefootError
from surefoot.jobs import JobKind, Plan
from surefoot.jobs.worker import Order, Report, working


class Chore(BaseModel, extra="forbid"):
    steps: int = 1
    then: str = "succeed"
    data: str | None = None
    estimate: float | None = None


def plan(fields, on_cluster):
    spec = Chore(**fields)
    return Plan(spec, [__file__], seconds=spec.estimate, inputs=[Path(spec.data)] if spec.data else [])


CHORE = JobKind("chore", "Count.", Chore, plan)


def count(spec, output, worker):
    saved = output / "count"
    for step in range(int(saved.read_text()) + 1 if saved.exists() else 1, spec.steps + 1):
        saved.write_text(str(step))
        print("step", step)
        worker.report(Report(metrics={"step": step}, checkpoint=str(saved)))
        worker.context.report("Counting", step, spec.steps)


def act(then, output, worker):
    match then:
        case "wait" | "ignore signals" if not (output / "go").exists():
            sleeper = [sys.executable, "-S", "-c", "import time; time.sleep(120)"]
            for apart in (False, True):  # The second is like a rank of torchrun.
                subprocess.Popen(sleeper, start_new_session=apart)
            worker.context.report("Waiting")
            while not (output / "go").exists():
                if worker.context.cancel.wait(0.02) and then == "wait":
                    (output / "saved on stopping").touch()
                    worker.context.raise_if_cancelled()
        case "refuse":
            raise SurefootError("The loss is NaN.")
        case "exit":
            print("last words")
            os._exit(3)
        case "crash":
            signal.raise_signal(signal.SIGBUS)
        case "fill the disk":
            with (output / "filler").open("ab", buffering=0) as filler:
                for _ in range(500):
                    filler.write(os.urandom(100_000))
                    time.sleep(0.01)
        case "chatter":
            print("x" * 3_000_000)
            for number in range(3000):
                print(number, "y" * 1000)
            os.write(2, b"\x1b[2J[red]not UTF-8: \xff\n")
        case "leak":
            raise SurefootError(
                f"{os.environ['SUREFOOT_API_KEY']} was refused by {os.environ['SUREFOOT_BASE_URL']}"
            )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    spec, output = Chore(**Order.read(folder).spec), folder / "output"
    with working() as worker:
        count(spec, output, worker)
        act(spec.then, output, worker)
        worker.report(Report(state="succeeded", metrics={"total": spec.steps, "undefined": float("nan")}))
