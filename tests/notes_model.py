"""A scripted model for the notes policy, which tells the policy's prompts apart."""

from pathlib import Path

from scripted import ScriptedModel, in_order, is_for_program

LOOK_UP, PROGRAM, FIGURE = "question", "arithmetic", "look up"


def reader(*drafts, route=LOOK_UP, enough=1.0, doubts=(), code=(), languages=None, says=None, **replies):
    """It writes each draft in turn, and believes each claim that holds none of the `doubts`.

    `replies` may give the `subject`, `query`, `translation` and `rewrite`. `says` maps a piece of any other prompt
    to the option that it picks. `read` holds the prompts of its drafts.
    """
    draft, program = in_order(*drafts or [""]), in_order(*code or [""])
    routes, odds = (in_order(*each) if isinstance(each, list) else in_order(each) for each in (route, enough))
    by_instructions = {
        "Copy the words": "subject",
        "Translate": "translation",
        "Write a search query": "query",
        "Rewrite the new": "rewrite",
    }

    def reply(request):
        if is_for_program(request):
            return request.start + program()
        for opening, name in by_instructions.items():
            if request.messages[0].text.startswith(opening):
                return replies.get(name, "")
        model.read.append(request.messages[-1].text)
        return text(model.read[-1]) if callable(text := draft()) else text

    def choose(request, options):
        asked = request.messages[-1].text
        for piece, option in (says or {}).items():
            if piece in asked and any(option in each for each in options):
                return option
        if "chat" in options:
            return routes()
        if "French" in options:
            return next((name for word, name in (languages or {}).items() if word in asked), "English")
        if any(each in asked for each in ("enough information", "Do the notes discuss", "give a formula")):
            return {"Yes": (share := odds()), "No": 1 - share}
        if "answers the question?" in asked:
            return "Yes"
        if "Claim: " in asked:
            return "No" if any(each in asked.rpartition("Claim: ")[2] for each in doubts) else "Yes"
        return "No" if "No" in options else options[-1]

    model = ScriptedModel(reply, choose)
    model.read = []
    return model


def names(answer):
    return [each.name for each in answer.tool_calls]


def quotes(answer):
    """Each is checked to be the note's own text, at the lines that it names."""
    for citation in answer.citations:
        lines = Path(citation.path).read_text().split("\n")[citation.start_line - 1 : citation.end_line]
        assert citation.quote in "\n".join(lines) and citation.quote.split("\n")[0] in lines[0]
    return [each.quote for each in answer.citations]
