"""The page in Chromium, against the real command.

    python benchmarks/page.py open --pdf FILE     # with 1,000 conversations, and FILE's pages repeated to 500
    python benchmarks/page.py answers             # the same questions in the chat and on the page, by turns

Both use a state folder of their own. `--home` keeps it, so that a second run indexes nothing.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

import pexpect
import pypdfium2 as pdfium
from playwright.sync_api import Page, sync_playwright

from surefoot.agent.conversation import Conversation, Exchange
from surefoot.app import load_settings, open_notes
from surefoot.app.history.conversations import Conversations
from surefoot.app.state import to_stored
from surefoot.core import Answer, AssistantMessage, Citation, Passage, UserMessage

SUREFOOT = [sys.executable, "-m", "surefoot.cli"]
CONVERSATIONS, TURNS, PAGES, REPEATS = 1000, 10, 500, 3
QUESTIONS = [
    "What is a token?",  # to warm up
    "Why are attention scores scaled?",
    "What does the KV cache save?",
    "How does AdamW differ from Adam?",
    "Why is the learning rate warmed up?",
    "What does the causal mask do?",
    "What does dropout do?",
]
PROMPT = "\x1b\\[\\?2004h"  # The chat turns on bracketed paste whenever it reads a line.

# Playwright's own waiting looks only every half second, and takes CPU from the model.
SHOWN = """(selector) => new Promise((resolve) => {
    const look = async (_, observer) => {
        const found = document.querySelector(selector);
        if (!found) return;
        observer.disconnect();
        await found.decode?.();
        requestAnimationFrame(() => resolve());
    };
    const observer = new MutationObserver(look);
    observer.observe(document, { childList: true, subtree: true });
    look(null, observer);
})"""


@contextmanager
def served(flags: Sequence[str]) -> Iterator[str]:
    command = [*SUREFOOT, "web", "--no-browser", "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def timed(page: Page, action: Callable[[], object], selector: str) -> float:
    started = time.monotonic()
    action()
    page.evaluate(SHOWN, selector)
    return time.monotonic() - started


def long_pdf(source: Path, file: Path) -> None:
    pages, book = pdfium.PdfDocument(source), pdfium.PdfDocument.new()
    book.import_pages(pages, [number % len(pages) for number in range(PAGES)])
    book.save(file)


def write_conversations(home: Path, passages: Sequence[Passage]) -> None:
    """Each answer is one passage, cited. Only the oldest conversation has the word "quokka"."""
    conversations = Conversations(home)
    for number in range(CONVERSATIONS):
        id, exchanges = conversations.start(), []
        for turn in range(TURNS):
            passage = passages[(number * TURNS + turn) % len(passages)]
            question = f"What does page {passage.page} say{' of the quokka' * (not number)}?"
            citation = Citation(quote=passage.text, **passage.model_dump(exclude={"text"}))
            answer = Answer(status="answered", answer=f"{passage.text} [1]", citations=[citation])
            messages = (UserMessage(question), AssistantMessage(answer.answer))
            exchanges.append(
                Exchange(question=question, standalone=question, messages=messages, answer=answer)
            )
        file = home / "conversations" / id / "conversation.json"
        file.write_text(to_stored(Conversation(id=id, exchanges=exchanges)), encoding="utf-8")


def fill(home: Path, source: Path, book: Path) -> None:
    long_pdf(source, book)
    with closing(open_notes(load_settings(notes=[book]))) as index:
        write_conversations(home, [each for each in index.passages(str(book)) if each.page > 0.9 * PAGES])


def time_opening(page: Page, flags: Sequence[str]) -> None:
    started = time.monotonic()
    with served(flags) as link:
        page.goto(link)
        page.evaluate(SHOWN, "#question")
        is_loading = page.locator(".status .progress").count() > 0
        print(
            f"Launch to a usable page: {time.monotonic() - started:.2f} s (model still loading: {is_loading})"
        )
        page.evaluate(SHOWN, ".status .model")
        print(f"Launch to a loaded model: {time.monotonic() - started:.2f} s")
        search = page.get_by_label("Search conversations")
        steps = {
            "Load the page and its list of conversations": (lambda: page.goto(link), ".conversations a"),
            "Search all conversations": (lambda: search.fill("quokka"), ".conversations small"),
            "Open one": (lambda: page.locator(".conversations a").dispatch_event("click"), ".answer"),
            "Open a citation late in the PDF": (
                lambda: page.locator("button.cite").last.dispatch_event("click"),
                ".cited img",
            ),
        }
        rounds = [[timed(page, *step) for step in steps.values()] for _ in range(REPEATS)]
        for name, seconds in zip(steps, zip(*rounds, strict=True), strict=True):
            print(f"{name}: first {seconds[0]:.2f} s, median {median(seconds):.2f} s")


def time_answers(page: Page, flags: Sequence[str], count: int) -> None:
    """From Enter until the answer is on the screen, each in a new conversation."""
    chat = pexpect.spawn(SUREFOOT[0], [*SUREFOOT[1:], "chat", *flags], timeout=None, dimensions=(40, 120))
    chat.delaybeforesend = None

    def in_chat(question: str) -> float:
        for line in ("/new", question):
            started = time.monotonic()
            chat.send(f"{line}\r")
            chat.expect(PROMPT)
        return time.monotonic() - started

    def on_page(question: str) -> float:
        page.get_by_role("link", name="New conversation").click()
        page.get_by_placeholder("Ask about").fill(question)
        seconds = timed(page, lambda: page.keyboard.press("Enter"), ".answer")
        page.evaluate("document.activeElement.blur()")  # A blinking caret would slow the chat's turn.
        return seconds

    with closing(chat), served(flags) as link:
        chat.expect(PROMPT)
        page.goto(link)
        page.evaluate(SHOWN, ".status .model")
        totals = {in_chat: 0.0, on_page: 0.0}
        for number, question in enumerate(QUESTIONS[: count + 1]):
            seconds = {ask: ask(question) for ask in list(totals)[:: 1 if number % 2 else -1]}
            print(f"chat {seconds[in_chat]:.2f} s, page {seconds[on_page]:.2f} s: {question}", flush=True)
            totals = {ask: total + seconds[ask] * bool(number) for ask, total in totals.items()}
        print(f"After the first, the page takes {totals[on_page] / totals[in_chat] - 1:+.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["open", "answers"])
    parser.add_argument("--pdf", type=Path)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--questions", type=int, default=len(QUESTIONS) - 1)
    given = parser.parse_args()
    if given.what == "open" and not given.pdf:
        parser.error("open needs --pdf")
    flags = ["--model", given.model] if given.model else []
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = (given.home or Path(scratch)).resolve()
        folder.mkdir(exist_ok=True)
        os.environ |= {"SUREFOOT_HOME": str(folder / "state"), "PROMPT_TOOLKIT_NO_CPR": "1", "TERM": "xterm"}
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-quic"]
        )
        page = browser.new_page(viewport={"width": 1300, "height": 800})
        if given.what == "answers":
            return time_answers(page, flags, given.questions)
        if not (book := folder / "book.pdf").exists():
            fill(folder / "state", given.pdf, book)
        return time_opening(page, [*flags, "--notes", str(book)])


if __name__ == "__main__":
    main()
