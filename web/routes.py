"""Every address of the page, each handed straight to `app/study`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from ..app.history.records import Records
from ..app.job_queue import open_jobs
from ..app.study import job_reports
from ..app.study.conversation_list import as_markdown
from ..app.study.desk import Desk
from ..app.study.folder_listing import list_folder, typed_path
from ..app.study.note_views import indexed_file, view_note
from ..app.study.pdf_pages import draw_page, view_pdf
from ..app.study.steps import steps_of
from ..core import SurefootError
from .endpoints import route
from .guard import INERT

_STATIC = Path(__file__).with_name("static")
_PICTURES = {f".{kind}": f"image/{kind}" for kind in ("avif", "bmp", "gif", "jpeg", "png", "webp")}
_PICTURES |= {".jpg": "image/jpeg", ".svg": "image/svg+xml"}
_SEARCH_RESULTS = 10

Table = list[tuple[str, str, Callable[..., Any]]]


def routes(desk: Desk) -> list[BaseRoute]:
    table = [*_turns(desk), *_conversations(desk), *_notes(desk), *_sources(desk), *_jobs(desk)]
    return [
        route("GET", "/", lambda: FileResponse(_STATIC / "index.html")),
        Mount("/static", StaticFiles(directory=_STATIC)),
        *(route(method, f"/api/{path}", function) for method, path, function in table),
    ]


def _turns(desk: Desk) -> Table:
    def steps(id: str) -> Any:
        return steps_of(step.event for step in Records(desk.settings).read(id).steps)

    return [
        ("GET", "state", desk.next_state),
        ("POST", "model/load", desk.load),
        ("POST", "conversations/{conversation_id}/turns", desk.ask),
        ("POST", "turns/{turn_id}/stop", desk.stop),
        ("POST", "turns/{turn_id}/approvals/{approval_id}", desk.decide),
        ("GET", "runs/{id}/steps", steps),
    ]


def _conversations(desk: Desk) -> Table:
    def export(id: str) -> Response:
        return _download(as_markdown(desk.conversations.load(id)), f"conversation-{id}.md")

    def cards(id: str) -> Response:
        return _download(desk.flash_cards(id), f"cards-{id}.txt")

    def attach(id: str, name: str, content: bytes) -> None:
        desk.files(id).attach(name, content)

    def detach(id: str, name: str) -> None:
        desk.files(id).detach(name)

    def written(id: str, path: str) -> Response:
        return _file(desk.files(id).written(path))

    return [
        ("GET", "conversations", desk.list.newest),
        ("POST", "conversations", desk.conversations.start),
        ("GET", "conversations/{id}", desk.conversation),
        ("GET", "conversations/{id}/markdown", export),
        ("GET", "conversations/{id}/cards", cards),
        ("PUT", "conversations/{id}/attached", attach),
        ("DELETE", "conversations/{id}/attached", detach),
        ("GET", "conversations/{id}/file", written),
        ("POST", "forget/{id}", desk.forget),
    ]


def _notes(desk: Desk) -> Table:
    library = desk.library

    def at_path(function: Callable[[Path], Any]) -> Callable[[str], Any]:
        def typed(path: str) -> Any:
            return function(typed_path(path))

        return typed

    def forget(path: str, dry_run: bool) -> Any:
        return desk.forget_folder(typed_path(path), dry_run)

    def search(query: str) -> Any:
        return library.index.search(query, _SEARCH_RESULTS)

    return [
        ("GET", "notes", library.contents),
        ("POST", "notes/add", at_path(library.add)),
        ("POST", "notes/remove", at_path(desk.remove_folder)),
        ("POST", "notes/forget", forget),
        ("POST", "notes/refresh", library.refresh),
        ("POST", "notes/stop", lambda: library.stop()),
        ("GET", "notes/search", search),
        ("GET", "folder", at_path(list_folder)),
    ]


def _sources(desk: Desk) -> Table:
    def text(path: str, line: int) -> Any:
        return view_note(desk.library.index, path, line)

    def pdf(path: str, page: int, quote: str) -> Any:
        return view_pdf(indexed_file(desk.library.index, path), page, quote)

    def pdf_page(path: str, page: int) -> Response:
        return Response(draw_page(indexed_file(desk.library.index, path), page), media_type="image/png")

    def picture(path: str) -> Response:
        if (file := indexed_file(desk.library.index, path)).suffix.lower() not in _PICTURES:
            raise SurefootError(f"{file.name} is not a picture.")
        return _file(file)

    return [
        ("GET", "source/text", text),
        ("POST", "source/pdf", pdf),
        ("GET", "source/page", pdf_page),
        ("GET", "source/picture", picture),
    ]


def _jobs(desk: Desk) -> Table:
    def experiment(ids: str) -> Any:
        return job_reports.experiment(desk.settings, ids.split(","))

    def picture(ids: str) -> Response:
        return Response(job_reports.picture(desk.settings, ids.split(",")), media_type="image/png")

    def cancel(id: str) -> Any:
        return open_jobs(desk.settings).cancel(id)

    def resume(id: str) -> Any:
        return open_jobs(desk.settings).resume(id)

    def report(name: str) -> Response:
        return HTMLResponse(job_reports.eval_report(desk.settings, name), headers=INERT)

    return [
        ("GET", "jobs", lambda: job_reports.overview(desk.settings)),
        ("GET", "jobs/{ids}", experiment),
        ("GET", "jobs/{ids}/picture", picture),
        ("POST", "jobs/{id}/cancel", cancel),
        ("POST", "jobs/{id}/resume", resume),
        ("GET", "evals/{name}", report),
    ]


def _download(text: str, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(text.encode(errors="replace"), media_type="text/plain", headers=headers)


def _file(file: Path) -> Response:
    """Always a download when it is opened by itself. An `img` shows a picture all the same."""
    media_type = _PICTURES.get(file.suffix.lower(), "application/octet-stream")
    return FileResponse(file, headers=INERT, media_type=media_type, filename=file.name)
