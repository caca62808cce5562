"""Options that several commands share. Each defaults to None, which leaves the choice to the settings."""

from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

if TYPE_CHECKING:
    from ..app.settings import Settings

Notes = Annotated[
    list[str] | None,
    Option(
        "--notes",
        metavar="PATH",
        help="A folder or file of notes, used in place of your saved ones. Repeatable.",
    ),
]
ModelName = Annotated[
    str | None,
    Option(
        "--model",
        metavar="MODEL",
        help="A Hub id, a checkpoint folder, a training job's id, hf:ID, or a name at --base-url.",
    ),
]
BaseUrl = Annotated[
    str | None,
    Option(
        "--base-url", metavar="URL", help="An OpenAI-compatible server. Passages of notes are sent to it."
    ),
]
EmbedderName = Annotated[
    str | None, Option("--embedder", metavar="MODEL", help="A sentence-transformers model, for search.")
]
McpConfig = Annotated[
    str | None, Option("--mcp-config", metavar="FILE", help="An mcpServers JSON file of external tools.")
]
AllowTools = Annotated[
    list[str] | None,
    Option(
        "--allow-tool", metavar="NAME", help="An external tool, or a glob of them, that needs no approval."
    ),
]
Attach = Annotated[
    list[str] | None, Option("--attach", metavar="FILE", help="A file that the assistant's code may read.")
]
Effort = Annotated[
    str | None,
    Option(
        "--effort",
        metavar="LEVEL",
        help="low, medium or high: how many programs must agree, which takes time.",
    ),
]
Without = Annotated[
    list[str] | None,
    Option("--without", metavar="NAME", help="Switch off a check or other safeguard, by name."),
]
ConversationId = Annotated[
    str | None, Option("--conversation", metavar="ID", help="Go on with this saved conversation.")
]
Detach = Annotated[bool, Option("--detach", help="Start it as a job, print the job's id and return.")]
RayAddress = Annotated[
    str | None,
    Option("--ray-address", metavar="URL", help="Run it on the Ray cluster that has this dashboard."),
]
RayCpus = Annotated[int, Option("--ray-cpus", metavar="N", min=1, help="Cores to reserve on the cluster.")]
RayGpus = Annotated[int, Option("--ray-gpus", metavar="N", min=0, help="GPUs to reserve on the cluster.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Let an output replace a file that Surefoot did not write.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON value on stdout, and never prompt.")]


def settings_of(command: Context) -> "Settings":
    """The settings of a run, in which each of the command's parameters that has a setting's name is a flag."""
    from ..app.settings import Settings, load_settings

    return load_settings(**{name: command.params.get(name) for name in Settings.model_fields})
