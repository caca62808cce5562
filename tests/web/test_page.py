"""The page in Chromium, with stand-ins for the model so that each answer is known."""

import json
import re

import pytest
from delegation import trainer
from playwright.sync_api import expect
from retrieval.test_readers_pdf import at, pdf
from web.hosting import send, serious_faults

from surefoot.app import load_settings
from surefoot.app.evaluating import EvalSpec, evaluate
from surefoot.app.job_queue import open_jobs
from surefoot.core import CallContext
from surefoot.training.results import ROWS_FILE, Row
from web import hosting

HOSTILE = (
    "<script>document.title = 'ran'</script> <img src=x onerror=\"document.title = 'ran'\"> "
    "![a picture](http://example.test/a.png) [a link](javascript:alert(1)) [ours](/api/state) "
    r"$\href{javascript:alert(1)}{x} \includegraphics{http://example.test/a.png}$"
)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_citation_opens_the_note_the_page_or_the_row_at_its_quote(start, notes, page):
    (notes / "adam.md").write_text(
        "# Adam\n\nIt is **not** $\\beta_1$ alone.\n\n## Again\n\nSo. It is **not** $\\beta_1$ alone.\n"
    )
    (notes / "runs.csv").write_text("run,loss\nfirst,2.5\nsecond,1.5\n")
    (notes / "book.pdf").write_bytes(pdf(*([at(72, 700, f"This is leaf number {n}.")] for n in range(1, 31))))
    page.goto(start(notes=[notes]).site.link)
    source = page.get_by_role("complementary")

    def cite(phrase):
        count = button(page, "Source 1").count()
        send(page, f"cite {phrase}")
        button(page, "Source 1").nth(count).press("Enter")

    cite("It is **not** $\\beta_1$ alone.")
    expect(source.locator("[data-from='7'] mark")).to_have_text(["It is", "not", "alone."])
    expect(source.locator(".marked .katex")).to_have_count(1)
    expect(page.locator(".answer .prose")).to_contain_text("Not x[1] or [7].")
    assert serious_faults(page) == []
    page.keyboard.press("Escape")
    expect(button(page, "Source 1")).to_be_focused()

    cite("run: second")
    expect(source.locator("tr.marked td")).to_have_text(["A3", "second", "1.5"])

    cite("leaf number 27")
    expect(source.locator(".box")).to_be_in_viewport()
    expect(source.get_by_alt_text("Page 27")).not_to_have_js_property("naturalHeight", 0)
    assert source.get_by_role("img").count() < 6

    send(page, "unknown warmup lasts 700 steps")
    page.get_by_label("Nearest passages").get_by_role("button").click()
    expect(source.locator("mark")).to_have_text("The warmup lasts 700 steps.")
    (notes / "warmup.md").write_text("Something else.\n")
    page.get_by_label("Nearest passages").get_by_role("button").click()
    expect(source.get_by_role("alert")).to_contain_text("has changed")


def test_a_draft_outlives_a_reload_shows_in_a_second_tab_and_can_be_stopped(client, page):
    page.goto(client.site.link)
    send(page, "slowly All of it")
    expect(page.locator(".draft")).to_contain_text("not checked yet")
    page.get_by_label("Your message").fill("half a thought")
    page.reload()
    (other := page.context.new_page()).goto(page.url)
    for tab in (page, other):
        expect(tab.locator(".draft")).to_contain_text("Half of it")
    expect(page.get_by_label("Your message")).to_have_value("half a thought")
    hosting.go_on.set()
    for tab in (page, other):
        expect(tab.locator(".answer .prose")).to_have_text("All of it")
        expect(tab.locator(".draft")).to_have_count(0)

    send(page, "slowly Never")
    button(other, "Stop").click()
    expect(page.get_by_role("log")).to_contain_text("Stopped.")
    send(page, "say on we go")
    expect(page.locator(".answer .prose")).to_have_text(["All of it", "on we go"])


def test_markdown_is_rendered_and_hostile_text_stays_text(start, notes, page):
    (notes / "<b>x.md").write_text(f"# Hostile\n\n{HOSTILE}\n")
    page.goto(start(notes=[notes]).site.link)
    table, code = "| a | b |\n|---|--:|\n| 1 | 2 |", "```python\nimport x\n```"
    send(
        page,
        f"say {HOSTILE}\n\n{table}\n\n{code}\n\n2*3*4 in __init__ costs $5 or $6, so v = \\frac{{2}}{{n}} holds.",
    )
    answer = page.locator(".answer")
    expect(answer.get_by_role("cell")).to_have_text(["1", "2"])
    expect(answer.locator(".hljs-keyword")).to_have_text("import")
    expect(answer).to_contain_text("2*3*4 in __init__ costs $5 or $6, so")
    expect(answer.locator("annotation").last).to_have_text("v = \\frac{2}{n}")
    send(page, f"cite {HOSTILE}")
    button(page, "Source 1").click()
    for part in (answer.first, page.locator(".source .prose")):
        expect(part).to_contain_text("<script>document.title = 'ran'</script> <img src=x")
        assert part.locator("script, img, a[href]").count() == 0
    assert page.title() != "ran"


def test_a_plot_of_an_attached_file_shows_in_place_with_its_program_folded_away(client, page, tmp_path):
    (tmp_path / "width.txt").write_text("37")
    page.goto(client.site.link)
    page.locator("input[type=file]").set_input_files(tmp_path / "width.txt")
    expect(page.get_by_label("Attached files")).to_have_text("width.txt")
    picture = '<svg xmlns="http://www.w3.org/2000/svg" width="%s" height="9"/>'
    code = f"open('plot.svg', 'w').write({picture!r} % open('width.txt').read())"
    send(page, f"call run_python {json.dumps({'code': code})}")
    expect(page.get_by_alt_text("plot.svg")).to_have_js_property("naturalWidth", 37)
    expect(page.get_by_text("draw(it)")).to_be_hidden()
    page.get_by_text("2 of 3 programs").click()
    expect(page.locator(".working")).to_contain_text(
        re.compile(r"draw\(it\).*run_python.*Saved: plot.svg", re.S)
    )


def test_an_external_call_is_shown_whole_and_needs_a_yes(start, notes, mcp_config, page, tmp_path):
    page.goto(start(notes=[notes], mcp_config=mcp_config).site.link)
    send(page, 'call desk_pin {"text": "milk\\u202e"}')
    expect(page.get_by_role("alertdialog")).to_contain_text('"text": "milk\\u202e"')
    page.keyboard.press("Enter")  # typed ahead
    assert serious_faults(page) == []
    button(page, "Deny").click()
    expect(page.locator(".answer")).to_contain_text("denied")
    assert not (tmp_path / "pinned.txt").exists()
    send(page, 'call desk_pin {"text": "eggs"}')
    button(page, "Allow").click()
    expect(page.locator(".answer").nth(1)).to_contain_text("pinned")
    assert (tmp_path / "pinned.txt").read_text() == "eggs"


def test_notes_are_added_searched_and_forgotten_in_a_narrow_window(start, notes, page, home):
    (notes / "broken.pdf").write_bytes(b"no PDF")
    (client := start()).settle()
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(client.site.link)
    button(page, "Add notes").click()
    page.get_by_label("Path").fill(f"{notes.parent}/")
    button(page, "my notes").click()
    expect(button(page, "warmup.md")).to_be_visible()
    assert serious_faults(page) == []
    button(page, "Add this folder").click()
    button(page, "Quiz me on warmup.md").click()
    expect(page.locator(".question")).to_have_text("Quiz me on warmup.md")
    expect(page.locator(".answer")).to_be_visible()

    button(page, "Menu").click()
    page.get_by_role("link", name="Notes").click()
    expect(page.locator(".cause")).to_contain_text(re.compile("broken.pdf.*damaged"))
    assert page.locator(".scroller").evaluate("(part) => part.scrollWidth") <= 360
    assert serious_faults(page) == []
    page.get_by_label("Search your notes").fill("700 steps")
    page.keyboard.press("Enter")
    page.get_by_label("Best passages").get_by_role("button").click()
    expect(page.locator(".source mark")).to_be_in_viewport()
    button(page, "Close the source").click()

    button(page, "Forget my notes").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 indexed note, 1 conversation")
    button(page, "Forget").click()
    expect(page.get_by_role("heading", name="Sample notes")).to_be_visible()
    assert list((home / "conversations").iterdir()) == [] and (notes / "warmup.md").exists()


def test_a_conversation_is_found_resumed_exported_and_deleted_by_keyboard(client, page):
    for word in ("apples", "pears"):
        client.ask(f"say {word}")
    page.goto(client.site.link)
    expect(page.locator(".conversations a")).to_have_count(2)
    assert serious_faults(page) == []
    page.get_by_label("Search conversations").press_sequentially("APPLE")
    expect(page.locator(".conversations a")).to_have_count(1)
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".answer")).to_contain_text("apples")
    expect(page.get_by_label("Your message")).to_be_focused()
    page.keyboard.type("recall\n")
    expect(page.locator(".answer").nth(1)).to_contain_text("say apples")
    with page.expect_download() as download:
        page.get_by_label("Export as Markdown").press("Enter")
    assert "## recall" in download.value.path().read_text()
    button(page, "Delete this conversation").press("Enter")
    expect(button(page, "Cancel")).to_be_focused()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("No conversation has those words")).to_be_visible()


def test_a_quiz_question_stands_apart_keeps_its_key_and_exports_to_anki(client, page):
    id = client.ask("quiz Right.")["conversation_id"]
    assert "Very long" not in client.get(f"conversations/{id}").text
    page.goto(f"{client.site.link}#/chat/{id}")
    expect(page.locator(".exchange .prose")).to_have_text(["Right.", "How long is it?"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Anki cards").click()
    assert "How long is it?\tVery long." in download.value.path().read_text()
    button(page, "I don't know").click()
    expect(page.locator(".question").nth(1)).to_have_text("I don't know")


@pytest.fixture
def queue(monkeypatch):
    trainer.install(monkeypatch.setattr)
    yield (queue := open_jobs(load_settings()))
    for job in queue.store.unfinished():
        queue.cancel(job.id)


def test_a_job_is_confirmed_watched_cancelled_and_resumed(start, queue, page):
    page.goto(start().site.link)
    send(page, f"start_training(steps=40000, seed={trainer.WAITS})")
    expect(page.get_by_role("alertdialog")).to_contain_text("Start these jobs?")
    button(page, "Allow").click()
    expect(page.get_by_role("link", name="Watch the curves")).to_be_visible()
    send(page, "say meanwhile")
    expect(page.locator(".answer").nth(1)).to_contain_text("meanwhile")

    page.get_by_role("link", name="Watch the curves").click()
    expect(page.locator(".job")).to_contain_text("25%")
    [job] = queue.store.newest_first()
    rows = [Row(step=n, train_loss=5 / n, val_loss=6 / n, learning_rate=1, seconds=n) for n in (1, 2, 3)]
    (job.output / ROWS_FILE).write_text("\n".join(row.model_dump_json() for row in rows))
    queue.log(job.id).append("<b>a line</b>")
    expect(page.locator(".curves circle")).to_have_count(3)
    expect(page.locator(".log")).to_contain_text("<b>a line</b>")
    assert serious_faults(page) == []
    button(page, "Cancel").click()
    expect(button(page, "Resume")).to_be_visible()
    (queue.store.folder / "go").touch()
    button(page, "Resume").click()
    expect(page.locator(".job .badge")).to_have_text("succeeded")
    page.go_back()
    expect(page.locator(".answer").first).to_contain_text("cancelled")


def test_an_evals_report_opens_in_the_page(client, page, tmp_path):
    (suite := tmp_path / "sums.jsonl").write_text(json.dumps({"input": "<i>1 + 1</i>", "target": "-2"}))
    evaluate(load_settings(), EvalSpec(suite=str(suite)), CallContext())
    page.goto(f"{client.site.link}#/jobs")
    page.get_by_role("link", name="custom").click()
    expect(page.frame_locator("iframe").locator("summary")).to_contain_text("<i>1 + 1</i>")
