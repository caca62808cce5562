import shutil
from contextlib import ExitStack

import pytest
from app.fixtures import loaded, mcp_config, no_outside_settings, notes
from playwright.sync_api import sync_playwright

from surefoot.app import assemble, load_settings
from web import hosting

__all__ = ["loaded", "mcp_config", "no_outside_settings", "notes"]


@pytest.fixture
def start(loaded, monkeypatch):
    """Starts the page's server on the stand-ins, and gives a client that has the token."""
    monkeypatch.setattr(assemble, "NotesPolicy", hosting.Policy)
    with ExitStack() as running:
        yield lambda **flags: running.enter_context(hosting.hosted(load_settings(**flags)))


@pytest.fixture
def client(start, notes):
    return start(notes=[notes])


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright keeps an event loop running on this thread."""
    if not ((chromium := shutil.which("chromium")) and hosting.AXE.exists()):
        pytest.skip("needs Chromium and axe: run .ci/install-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """Fails its test on a script error, a breach of the content policy, or a request to another host."""
    faults = []
    with browser.new_context(viewport={"width": 1300, "height": 800}) as context:
        context.set_default_timeout(hosting.PATIENCE_MS)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        context.on(
            "request",
            lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url),
        )
        yield context.new_page()
    assert faults == []
