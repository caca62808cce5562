"""What a model or an MCP client may start. Only one of these specs ever becomes a job."""

import json
import pickle

import pytest
from jobs.watching import TINY, until_waiting, write_corpus

from surefoot.app.experiments.confinement import Confinement
from surefoot.app.experiments.throwaway import throwaway_jobs
from surefoot.app.jobs import open_capped_jobs, open_own_jobs
from surefoot.app.settings import load_settings
from surefoot.core import ToolError
from surefoot.jobs import Caps, JobQueue
from surefoot.tools.jobs import job_tools

QUESTIONS = '{"input": "What is 2 + 2?", "target": "4"}\n'


@pytest.fixture
def notes(corpus, tmp_path):
    notes, outside = corpus.parent, write_corpus(tmp_path / "my notes too" / "private.txt")
    for name in (".hidden.txt", ".git/config.txt", "passwords.txt", "drafts/ignored.txt", "drafts/kept.txt"):
        write_corpus(notes / name)
    (notes / ".gitignore").write_text("ignored.txt\n")
    (notes / "link.txt").symlink_to(outside)
    (notes / "linked").symlink_to(outside.parent)
    (notes / "set").mkdir()
    (notes / "set/questions.jsonl").write_text(QUESTIONS)
    (notes / "set/more.jsonl").symlink_to(outside)
    (notes / "task.py").write_text("raise SystemExit('it ran')")
    return notes


@pytest.fixture
def capped(notes):
    return open_capped_jobs(load_settings(notes=[notes], job_models=["org/allowed"]))


def refusal(queue, tool, **arguments):
    result = job_tools(queue).call_tool(tool, arguments)
    assert result.failure and not queue.store.folder.exists()
    return result


@pytest.mark.parametrize(
    "path",
    [
        *(
            "../my notes too/private.txt",
            "{outside}/private.txt",
            "{outside}",
            "{outside}/absent.txt",
            "..",
            "/",
            "~",
        ),
        *("link.txt", "linked", "linked/private.txt", "drafts/../../my notes too/private.txt"),
        *(".hidden.txt", ".git", ".git/config.txt", "passwords.txt", "drafts/ignored.txt", "drafts"),
        *("a\0b", "x" * 5000),
    ],
    ids=lambda path: ascii(path[:40]),
)
def test_m4_a_spec_cannot_name_a_file_that_the_notes_do_not_show(capped, notes, path):
    path = path.format(outside=f"{notes} too")
    for result in (
        refusal(capped, "start_training", data=["corpus.txt", path]),
        refusal(capped, "start_eval", suite="custom", data=path),
    ):
        assert result.failure == "denied"
        assert "is not among the files that jobs may read" in result.text


def test_files_of_the_configured_folders_are_found_however_they_are_named(capped, notes, corpus):
    for name in ("corpus.txt", str(corpus), "my notes/corpus.txt", "drafts/../corpus.txt"):
        assert capped.plan("training", TINY | {"data": name}).spec.data == (str(corpus),)
    assert capped.plan("training", TINY).spec.data == (str(notes),)
    assert capped.plan("eval", {"suite": "custom", "data": "set/questions.jsonl", "model": "org/allowed"})
    wider = open_capped_jobs(load_settings(notes=[notes], job_folders=[f"{notes} too"]))
    assert wider.plan("training", TINY | {"data": "private.txt"})
    assert open_own_jobs(load_settings()).plan("training", TINY | {"data": f"{notes} too"})


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("start_eval", {"suite": "task.py"}, "suite: Input should be"),
        ("start_eval", {"suite": "custom", "data": "task.py"}, "no Python file"),
        ("start_eval", {"suite": "bfcl", "data": "set"}, "a link that leads out"),
        ("start_eval", {"suite": "custom", "model": "org/other"}, "may not use the model"),
        ("start_eval", {"suite": "custom", "model": "hf:org/allowed"}, "may not use the model"),
        ("start_eval", {"suite": "custom", "base_url": "elsewhere"}, "base_url: Extra inputs"),
        ("start_eval", {"suite": "custom", "data": "set/questions.jsonl", "scorers": ["x"]}, "no scorer"),
        ("start_training", {"base_model": "org/other"}, "may not use the model"),
        ("start_training", {"task": "finetune"}, "may not use the model"),
        ("start_training", {"from_runs": True}, "from_runs: Extra inputs"),
        ("start_training", {"ray_address": "elsewhere"}, "ray_address: Extra inputs"),
        ("start_training", {"output": "elsewhere"}, "output: Extra inputs"),
        ("start_training", {"heads": 3}, "multiple of heads"),
        ("start_training", TINY | {"steps": 10**8}, "over the cap of 60 min"),
        ("start_training", TINY | {"width": 2**16, "layers": 500}, "too big for memory"),
    ],
)
def test_a_bad_or_forbidden_spec_is_refused_before_a_job_exists(capped, tool, arguments, cause):
    assert cause in refusal(capped, tool, **arguments).text


def test_every_free_text_that_a_model_can_put_in_a_spec_is_accounted_for(capped):
    """A new field that names a file or a model must be confined in app/job_kinds.py, or withheld."""

    def is_free_text(schema):
        forms = [schema, *schema.get("anyOf", [])]
        return any(
            f.get("items", f).get("type") == "string" and "enum" not in f.get("items", f) for f in forms
        )

    free = {
        spec.name: {name for name, schema in spec.input_schema["properties"].items() if is_free_text(schema)}
        for spec in job_tools(capped).list_tools()
    }
    assert free["start_training"] == {"data", "base_model"}
    assert free["start_eval"] <= {"data", "model", "policies", "kinds", "scorers"}


def test_only_the_checkpoints_of_capped_jobs_may_be_evaluated(capped, queue):
    chores = JobQueue(queue.store.folder, queue.kinds.values(), capped.caps)
    persons, models = (each.wait(each.start("chore", {}).id) for each in (queue, chores))
    allowed = Confinement(load_settings(), capped.store)
    assert allowed.model(models.id) == allowed.model(models.checkpoint) == models.checkpoint
    fields = {"suite": "custom", "data": "set/questions.jsonl"}
    with pytest.raises(ToolError, match="has no checkpoint"):
        capped.plan("eval", fields | {"model": chores.start("chore", {"steps": 0}).id})
    for name in (persons.id, persons.checkpoint, f"{models.checkpoint}/../../../{persons.id}/output/count"):
        with pytest.raises(ToolError, match="may not use the model"):
            capped.plan("eval", fields | {"model": name})


def test_a_configured_model_with_only_pickled_weights_is_refused(notes, tmp_path):
    (model := tmp_path / "model").mkdir()
    (model / "config.json").write_text("{}")
    (model / "pytorch_model.bin").write_bytes(pickle.dumps({}))
    chats = [[{"role": role, "content": f"{n}"} for role in ("user", "assistant")] for n in range(5)]
    (notes / "chats.jsonl").write_text("\n".join(json.dumps({"messages": chat}) for chat in chats))
    capped = open_capped_jobs(load_settings(notes=[notes], job_models=[str(model)]))
    for result in (
        refusal(capped, "start_training", base_model=str(model), data=["chats.jsonl"]),
        refusal(capped, "start_eval", suite="custom", data="set/questions.jsonl", model=str(model)),
    ):
        assert "it has no model.safetensors" in result.text


def test_m4_a_file_that_becomes_a_link_in_the_queue_is_not_read(capped, queue, notes, corpus):
    ahead = until_waiting(queue, queue.start("chore", {"then": "wait"}))
    job = capped.start("training", TINY | {"data": "corpus.txt"})
    corpus.unlink()
    corpus.symlink_to(f"{notes} too/private.txt")
    queue.cancel(ahead.id)
    assert "is not among the files that jobs may read" in capped.wait(job.id).error
    assert json.loads((job.output.parent / "job.json").read_text())["spec"]["data"] == [str(corpus)]


def test_an_agent_under_evaluation_gets_a_store_of_its_own_and_no_evals(notes, tmp_path, home):
    caps = Caps(seconds=30, disk_bytes=10**8, queue_length=1)
    with throwaway_jobs(load_settings(notes=[notes]), tmp_path / "throwaway", caps) as queue:
        tools = job_tools(queue)
        assert tools.call_tool("start_eval", {"suite": "custom"}).failure == "unknown_tool"
        started = tools.call_tool("start_training", TINY | {"steps": 10**8}).data
        assert tools.call_tool("start_training", TINY).failure == "limit"
    assert (queue.store.get(started["id"]).state, started["caps"]["seconds"]) == ("cancelled", 30)
    assert not (home / "jobs").exists()
