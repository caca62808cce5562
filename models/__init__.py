"""Language models: the built-in decoder, any transformers model, or an OpenAI-compatible server."""

from ..core import CallContext, Model, SurefootError
from .names import DEFAULT_CONTEXT_WINDOW, DEFAULT_MODEL, SMALL_MODEL, Device, Precision

__all__ = ["DEFAULT_MODEL", "SMALL_MODEL", "load_model"]


def load_model(
    name: str = DEFAULT_MODEL,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    device: Device = "auto",
    precision: Precision = "auto",
    context_window: int = DEFAULT_CONTEXT_WINDOW,
    reserve_bytes: float = 0,
    context: CallContext | None = None,
) -> Model:
    """Load a Hub id or a folder on the built-in decoder, or `hf:ID` on transformers.

    With `base_url`, `name` is a model on that OpenAI-compatible server, and nothing is loaded in this process.
    The memory check counts `reserve_bytes` too, for what the caller will load afterwards.
    """
    if context_window < 1:
        raise SurefootError(f"The context window must be a positive number of tokens, not {context_window}.")
    if base_url:
        from .remote import RemoteModel

        return RemoteModel(name, base_url, api_key, context_window, context)
    from .loading import load_local

    return load_local(name, device, precision, context_window, reserve_bytes, context or CallContext())
