from playwright.sync_api import expect
from web.hosting import hosted, send

from surefoot.app import load_settings


def test_a_new_user_gets_from_no_notes_to_a_highlighted_passage(notes, page):
    with hosted(load_settings(model="HuggingFaceTB/SmolLM2-135M-Instruct", effort="low")) as client:
        page.goto(client.site.link)
        page.get_by_role("button", name="Add notes").click()
        page.get_by_label("Path").fill(str(notes))
        page.keyboard.press("Enter")
        expect(page.get_by_placeholder("Ask about your notes")).to_be_visible()
        send(page, "According to my notes, how long does the warmup last?")
        # So small a model may well decline, and then the passage comes as the nearest one.
        page.locator(".answer .places").get_by_role("button", name="warmup.md").click()
        expect(page.locator(".source mark")).to_contain_text("700 steps")
