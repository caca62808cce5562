"""A run that version 0.1 began."""

import io
import json
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from training.runs import PLAIN, TINY

from surefoot.models import load_model
from surefoot.training import TrainSpec, read_manifest, read_rows, train

RELEASE = "b69a349"
STOPS_HALFWAY = """
import contextlib, json, sys
from surefoot.core import CallContext, Cancelled
from surefoot.training import TrainSpec, train
context = CallContext(lambda now: (now.task, now.done) == ("Training", 6) and context.cancel.set())
with contextlib.suppress(Cancelled):
    train(TrainSpec(**json.loads(sys.argv[1])), "run", context)
"""


def test_its_checkpoint_loads_and_it_resumes_with_the_defaults_that_it_began_with(corpus, tmp_path):
    packed = subprocess.run(["git", "archive", RELEASE], cwd=Path(__file__).parents[2], capture_output=True)
    if packed.returncode:
        pytest.skip("This copy has no history.")
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as archive:
        archive.extractall(tmp_path / "surefoot", filter="data")
    # Without site's hooks, the editable install cannot answer for the name.
    path = {
        "PYTHONPATH": ":".join([str(tmp_path), *(entry for entry in sys.path if "site-packages" in entry)])
    }
    spec = TINY | PLAIN | {"data": str(corpus), "positions": "learned"}
    subprocess.run(
        [sys.executable, "-S", "-c", STOPS_HALFWAY, json.dumps(spec)], cwd=tmp_path, env=path, check=True
    )
    manifest = read_manifest(checkpoint := tmp_path / "run" / "checkpoint")
    assert "architecture" not in manifest.recipe and load_model(str(checkpoint)).context_window == 16
    for again in (spec, spec, manifest.recipe):  # The last is what a job stores.
        seen = []
        run = train(TrainSpec(**again), tmp_path / "run", on_row=seen.append)
        assert run.metrics["steps"] == 10 and len(seen) in (4, 0)
    assert len(read_rows(tmp_path / "run")) == 10
    assert read_manifest(checkpoint).recipe["optimizer"] == "adamw"
