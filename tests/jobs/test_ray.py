import os
import subprocess
import sys
from pathlib import Path

import pytest
from jobs.watching import in_namespaces


@pytest.mark.skipif(not os.environ.get("TEST_RAY"), reason="it starts two Ray heads: set TEST_RAY=1")
def test_jobs_run_on_a_real_ray_head_that_cannot_see_our_files(tmp_path):
    """Ray's dashboard looks for cloud metadata, so its head is only ever started with no network but loopback."""
    command = [*in_namespaces("--net", "--mount"), sys.executable, "-m", "jobs.on_ray", tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
