"""What Ollama and llama-server tell of a model only through routes of their own.

Both leave out, without saying so, the tools or results for which its template has no place.
"""

from dataclasses import dataclass

from ..core import CallContext
from .endpoint import Endpoint


@dataclass(frozen=True)
class ServedModel:
    context_window: int | None = None
    takes_tools: bool = True
    cuts_silently: bool = False


def describe_model(endpoint: Endpoint, name: str, context: CallContext) -> ServedModel:
    match endpoint.native("props", None, context):
        case {"default_generation_settings": {"n_ctx": int(size)}, "chat_template_caps": dict(template)}:
            takes_tools = all(template.get(need, True) for need in ("supports_tools", "supports_tool_calls"))
            return ServedModel(size or None, takes_tools)
    if isinstance(endpoint.native("api/ps", None, context).get("models"), list):
        return _on_ollama(endpoint, name, context)
    return ServedModel()


def _on_ollama(endpoint: Endpoint, name: str, context: CallContext) -> ServedModel:
    """The context's size depends on the machine, so it shows only once the model is loaded."""
    capabilities = endpoint.native("api/show", {"model": name}, context).get("capabilities")
    context.report("Loading the model on the server")
    endpoint.native("api/chat", {"model": name, "messages": []}, context)
    window = None
    for loaded in endpoint.native("api/ps", None, context).get("models") or ():
        match loaded:
            case {"name": str(listed), "context_length": int(size)} if _tagged(listed) == _tagged(name):
                window = size or None
    return ServedModel(
        window, not isinstance(capabilities, list) or "tools" in capabilities, cuts_silently=True
    )


def _tagged(name: str) -> str:
    name = name.casefold()
    return name if ":" in name.rpartition("/")[2] else f"{name}:latest"
