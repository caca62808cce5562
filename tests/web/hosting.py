"""The page's server on a thread, and what a test does with it."""

import re
import threading
from contextlib import contextmanager
from pathlib import Path

import anyio
import httpx2
from playwright.sync_api import expect
from servers.launching import bearer, eventually

from app import standins
from surefoot.agent.conversation import Card
from surefoot.core import Answer, Citation, Draft
from surefoot.core.answers import Agreement
from surefoot.web.server import open_site

AXE = Path(__file__).parents[2] / ".venv/peers/node_modules/axe-core/axe.min.js"
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)

# This loads anyio's modules now. pytest parses each, and Python 3.11 can fail when two threads parse at once.
anyio.run(anyio.Path(__file__).exists)

go_on = threading.Event()


class Policy(standins.Policy):
    """`cite PHRASE` quotes the phrase where it stands last, and `slowly TEXT` waits for `go_on` halfway."""

    def __init__(self, index, *others, **named):
        super().__init__(index, *others, **named)
        self._notes = index

    def __call__(self, turn):
        script, _, rest = turn.question.partition(" ")
        if script == "cite":
            return Answer(
                status="answered", answer="It is so. [1] Not x[1] or [7].", citations=[self._cite(rest)]
            )
        if script == "quiz":
            turn.card = Card(
                subject="warmup", language="English", question="How long is it?", answer="Very long."
            )
            return Answer(status="answered", answer=f"{rest}\n\nNext: {turn.card.question}")
        if script == "slowly":
            go_on.clear()
            yield Draft("Half of it")
            while not go_on.wait(0.02):
                turn.context.raise_if_cancelled()
            return Answer(status="answered", answer=rest)
        answer = yield from super().__call__(turn)
        if rest.startswith("run_python"):
            return answer.model_copy(update={"agreement": Agreement(program="draw(it)", agreed=2, sampled=3)})
        return answer

    def _cite(self, phrase):
        passages = [each for path in self._notes.documents() for each in self._notes.passages(path)]
        passage = [each for each in passages if phrase in each.text][-1]
        line = passage.start_line + passage.text.count("\n", 0, passage.text.rindex(phrase))
        place = passage.model_dump(exclude={"text"}) | {
            "start_line": line,
            "end_line": line + phrase.count("\n"),
        }
        return Citation(quote=phrase, **place)


class Client(httpx2.Client):
    def __init__(self, site):
        self.site, (self.origin, self.token) = site, site.link.split("/?token=")
        super().__init__(
            base_url=f"{self.origin}/api/",
            headers=bearer(self.token),
            trust_env=False,
            verify=False,
            timeout=60,
        )

    def state(self):
        return self.get("state").json()

    def settle(self):
        """Waits until nothing is loading, indexing or answering."""

        def is_idle(state):
            is_answering = any(turn["state"] not in ("stopped", "failed") for turn in state["turns"])
            return not (state["loading"]["is_running"] or state["indexing"]["is_running"] or is_answering)

        eventually(lambda: is_idle(self.state()))

    def begin(self, question, id=None):
        id = id or self.post("conversations").json()
        self.post(f"conversations/{id}/turns", json={"question": question}).raise_for_status()
        return id

    def ask(self, question, id=None):
        id = self.begin(question, id)
        self.settle()
        return self.get(f"conversations/{id}").json()["turns"][-1]["answer"]


@contextmanager
def hosted(settings):
    with open_site(settings, 0) as site, Client(site) as client:
        (thread := threading.Thread(target=site.serve)).start()
        try:
            yield client
        finally:
            site.server.should_exit = True
            thread.join()


def send(page, message):
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    page.get_by_label("Your message").fill(message)
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("#/chat/"))


def serious_faults(page):
    """What axe finds, in light and in dark."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text(encoding="utf-8"))
    faults = []
    for scheme, only in (("dark", {"runOnly": ["color-contrast"]}), ("light", {})):
        page.emulate_media(color_scheme=scheme)
        options = {"iframes": False, "preload": False, "resultTypes": ["violations"], **only}
        found = page.evaluate("async (options) => (await axe.run(options)).violations", options)
        faults += [(f["id"], f["nodes"][0]["html"]) for f in found if f["impact"] in ("serious", "critical")]
    return faults
