import random
import subprocess
import sys

import pytest

from surefoot.core import SurefootError
from surefoot.jobs.job import ORDER_FILE, OUTPUT_FOLDER
from surefoot.jobs.ray import parcel
from surefoot.jobs.worker import Order

LIMIT = 2**20


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr(parcel, "MAX_PARCEL_BYTES", LIMIT)


def test_the_limit_is_under_that_of_rays_dashboard():
    code = "from ray._private.ray_constants import DASHBOARD_CLIENT_MAX_SIZE as size; print(size)"
    assert 0.9 < parcel.MAX_PARCEL_BYTES / int(subprocess.check_output([sys.executable, "-c", code])) < 1


@pytest.mark.usefixtures("small_limit")
def test_files_are_refused_beforehand_by_their_packed_size(tmp_path):
    (text := tmp_path / "corpus.txt").write_text("to be or not " * LIMIT)
    (weights := tmp_path / "weights").write_bytes(random.Random(0).randbytes(LIMIT))
    parcel.check_inputs([text])
    with pytest.raises(SurefootError, match=r"at most 1 MiB, compressed.*weights"):
        parcel.check_inputs([weights])


@pytest.mark.usefixtures("small_limit")
def test_a_parcel_arrives_whole_and_earlier_work_counts_towards_its_size(tmp_path):
    (text := tmp_path / "corpus.txt").write_text("to be or not " * LIMIT)
    (output := tmp_path / "job" / OUTPUT_FOLDER).mkdir(parents=True)
    folder, packed, root = output.parent, tmp_path / "parcel.zip", tmp_path / "cluster"
    order = Order(kind="training", spec={}, settings={}, command=[], inputs=[text])
    (folder / ORDER_FILE).write_text(order.model_dump_json())
    parcel.pack_job(folder, packed)
    parcel.unpack_job(packed, folder, root)
    assert (root / text.relative_to("/")).read_text() == text.read_text()
    (output / "state").write_bytes(random.Random(0).randbytes(LIMIT))
    with pytest.raises(SurefootError, match="Ray carries at most"):
        parcel.pack_job(folder, packed)
