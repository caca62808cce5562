"""Typed functions as routes: arguments come from the path, the query and a JSON body, and results go as JSON."""

import inspect
import json
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError, validate_call
from pydantic_core import to_jsonable_python
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from ..app.failures import describe
from ..app.study.conversation_files import MAX_UPLOAD_BYTES
from ..app.study.tasks import explain
from ..core.errors import describe_invalid

_MAX_JSON_BYTES = 1_000_000


class _Refused(Exception):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def route(method: str, path: str, function: Callable[..., Any]) -> Route:
    """A parameter named `content` gets the body as it is."""
    checked, is_upload = validate_call(function), "content" in inspect.signature(function).parameters

    def respond(arguments: dict[str, Any]) -> Response:
        result = checked(**arguments)
        return result if isinstance(result, Response) else _as_json(result)

    async def endpoint(request: Request) -> Response:
        try:
            return await run_in_threadpool(respond, await _arguments(request, is_upload))
        except _Refused as error:
            return _as_json({"error": str(error)}, error.status)
        except ValidationError as error:
            return _as_json({"error": f"Bad request: {describe_invalid(error)}."}, 400)
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            return _as_json({"error": explain(error)}, 400 if describe(error) else 500)

    return Route(path, endpoint, methods=[method])


async def _arguments(request: Request, is_upload: bool) -> dict[str, Any]:
    limit, body = MAX_UPLOAD_BYTES if is_upload else _MAX_JSON_BYTES, bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > limit:
            raise _Refused(f"That is over the limit of {limit // 10**6} MB.", 413)
    try:
        given = {"content": bytes(body)} if is_upload else {**json.loads(body or "{}")}
    except (ValueError, TypeError, RecursionError):
        raise _Refused("Bad request: the body is not a JSON object.", 400) from None
    query = {name: value for name, value in request.query_params.items() if name != "token"}
    return query | given | request.path_params


def _as_json(value: Any, status: int = 200) -> Response:
    return Response(
        json.dumps(to_jsonable_python(value, inf_nan_mode="null")), status, media_type="application/json"
    )
