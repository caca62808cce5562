"""What Ollama tells only through its own API. It cuts a long prompt, and may drop a tool's result, unsaid."""

from dataclasses import dataclass

from ..core import CallContext
from .endpoint import Endpoint


@dataclass(frozen=True)
class OllamaModel:
    context_window: int | None
    takes_tools: bool


def describe_model(endpoint: Endpoint, name: str, context: CallContext) -> OllamaModel | None:
    """None for any other server. The context's size depends on the machine, so it shows only once loaded."""
    if not isinstance(endpoint.native("ps", None, context).get("models"), list):
        return None
    capabilities = endpoint.native("show", {"model": name}, context).get("capabilities")
    context.report("Loading the model on the server")
    endpoint.native("chat", {"model": name, "messages": []}, context)
    window = None
    for loaded in endpoint.native("ps", None, context).get("models") or ():
        match loaded:
            case {"name": str(listed), "context_length": int(size)} if _tagged(listed) == _tagged(name):
                window = size or None
    return OllamaModel(window, takes_tools=not isinstance(capabilities, list) or "tools" in capabilities)


def _tagged(name: str) -> str:
    name = name.casefold()
    return name if ":" in name.rpartition("/")[2] else f"{name}:latest"
