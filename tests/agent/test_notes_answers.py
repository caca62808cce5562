"""Answers on real search. Only the language model is scripted, to write known drafts."""

import pytest
from notes_model import LOOK_UP, names, quotes, reader

from surefoot.agent import Aids, Conversation
from surefoot.core import Checked, Draft, Finished, Reply
from surefoot.tools import Tool

LAYERS = "How many layers does the encoder have?"


def queries(answer):
    return [each.arguments["query"] for each in answer.tool_calls]


def test_each_sentence_cites_the_quote_that_bears_it_out(assistant):
    answer = assistant(reader("The encoder has 12 layers. AdamW separates weight decay from the step.")).run(
        LAYERS
    )
    assert answer.answer == "The encoder has 12 layers. [1] AdamW separates weight decay from the step. [2]"
    assert quotes(answer)[0] == "Our encoder has 12 layers." and quotes(answer)[1].startswith(
        "We train with AdamW"
    )


def test_a_sentence_that_draws_on_two_places_cites_both(assistant):
    answer = assistant(reader("Marta wrote the data loader, and AdamW separates weight decay.")).run(
        "who and what"
    )
    assert answer.answer.endswith("[1][2]") and len(quotes(answer)) == 2


def test_the_draft_streams_before_its_checks_and_the_answer_after(assistant):
    kinds = [
        (type(e), getattr(e, "check", "")) for e in assistant(reader("It has 12 layers.")).stream(LAYERS)
    ]
    assert kinds.index((Draft, "")) < kinds.index((Checked, "support")) < kinds.index((Finished, ""))


def test_a_year_that_the_notes_spell_out_supports_its_digits(assistant):
    answer = assistant(reader("The pilot study began in 2019.")).run("When did the pilot study begin?")
    assert quotes(answer) == ["The pilot study began in twenty nineteen."]


def test_a_citation_mark_of_the_models_own_never_reaches_the_user_and_an_index_in_code_does(assistant):
    answer = assistant(reader("The last hidden state is read with x[7] [9].")).run(
        "How is the last state read?"
    )
    assert answer.answer == "The last hidden state is read with x[7]. [1]"


@pytest.mark.parametrize(
    "falsehood",
    ["The encoder has 24 layers.", "It has twenty-four layers.", "The encoder does not share weights."],
)
def test_a_sentence_that_departs_from_the_note_goes_and_the_sound_one_stays(assistant, falsehood):
    model = reader(f"{falsehood} Marta wrote the data loader.", falsehood, doubts=["not share"])
    assert assistant(model).run(LAYERS).answer == "Marta wrote the data loader. [1]"
    assert assistant(model).run(LAYERS).status == "not_in_notes"


def test_remarks_that_are_left_of_a_failed_answer_are_no_answer(assistant):
    model = reader("It has 24 layers. Marta wrote the data loader.", says={"answers the question?": "No"})
    assert assistant(model).run(LAYERS).status == "not_in_notes"


def test_a_claim_in_words_that_no_quote_has_needs_more_than_the_models_mild_belief(assistant):
    model = reader("The encoder has 12 layers. Convolutions suit satellite pictures.")
    choose = model._choose
    model._choose = lambda r, o: {"Yes": 0.7, "No": 0.3} if "Claim: " in r.messages[-1].text else choose(r, o)
    assert assistant(model).run(LAYERS).answer == "The encoder has 12 layers. [1]"


def test_without_the_checks_a_falsehood_gets_through(assistant):
    agent = assistant(reader("It has 24 layers.", doubts=["24"]), aids=Aids.without(["figures", "support"]))
    assert agent.run(LAYERS).answer.startswith("It has 24 layers.")


def test_a_sentence_that_was_cut_off_is_not_shown(assistant):
    answer = assistant(reader(Reply("The encoder has 12 layers. The encoder shares", cut_off=True))).run(
        LAYERS
    )
    assert answer.answer == "The encoder has 12 layers. [1]"


@pytest.mark.parametrize("enough", [0.0, 0.3])
def test_a_setting_that_the_notes_omit_is_not_in_them(assistant, enough):
    answer = assistant(reader("The batch size is 48.", enough=enough)).run(
        "What learning rate does AdamW use?"
    )
    assert (answer.status, answer.citations) == ("not_in_notes", [])
    assert any("AdamW" in passage.text for passage in answer.nearest)


def test_the_part_that_the_notes_lack_is_named_and_cites_nothing(assistant):
    gap = "The notes do not give the learning rate."
    model = reader(f"The batch size is 48 sentences. {gap}", gap, says={f"Sentence: {gap}": "Yes"})
    assert assistant(model).run("batch size and rate?").answer == f"The batch size is 48 sentences. [1] {gap}"
    assert assistant(model).run("rate?").status == "not_in_notes"


def test_a_question_of_two_parts_is_answered_if_the_notes_cover_one(assistant):
    model = reader(
        "The encoder has 12 layers.", enough=0.1, query="layers; inventor", says={"Question: layers": "Yes"}
    )
    assert (
        assistant(model).run("how many layers, and who invented it").citations
        and "which part" in model.read[0]
    )


def test_a_false_premise_is_corrected_although_the_passages_seemed_not_to_suffice(assistant):
    model = reader("No. The encoder has 12 layers.", enough=0.2, says={"mistaken": "Yes"})
    assert (
        assistant(model).run("why does the encoder have 24 layers").answer
        == "No. The encoder has 12 layers. [1]"
    )


def test_passages_that_do_not_suffice_bring_a_search_for_each_side(assistant, notes):
    (notes / "filler.md").write_text(
        "".join(f"## Rivals {n}\n{'One rival beats the other. ' * 9}{n}\n\n" for n in range(30))
    )
    model = reader("Marta wrote the data loader.", enough=[0.0, 1.0], query="data loader; pilot study")
    answer = assistant(model).run("one rival vs the other")
    assert queries(answer)[1:] == ["data loader", "pilot study"] and quotes(answer) == [
        "Marta wrote the data loader."
    ]


def test_a_list_and_a_formula_come_whole(assistant, notes):
    items = ["centre the inputs", "scale each feature", "whiten the covariance"]
    formula = "$$\nstep = rate \\cdot moment\n\\div root\n$$"
    listed = "\n".join(f"{number}. {item}" for number, item in enumerate(items, 1))
    (notes / "prep.md").write_text(
        f"# Preprocessing\n\nThere are three forms:\n{listed}\n\nThe update is\n{formula}\n"
    )
    model = reader(
        f"The forms are:\n{listed}\n4. pray to Neptune\nThe update is:\n{formula}", doubts=["Neptune"]
    )
    answer = assistant(model).run("the forms of preprocessing, and the update")
    assert all(f"- {item} [" in answer.answer for item in items) and f"{formula}\n[" in answer.answer
    assert "Neptune" not in answer.answer and quotes(answer)


def test_a_spanish_question_gets_a_spanish_answer_with_the_english_quote(assistant):
    model = reader(
        "El cargador lo escribió ella.",
        languages={"quién": "Spanish"},
        query="who wrote the data loader",
        translation="Marta wrote the loader.",
    )
    answer = assistant(model).run("¿quién escribió el cargador?")
    assert "in Spanish" in model.read[0] and queries(answer)[1] == "who wrote the data loader"
    assert quotes(answer) == ["Marta wrote the data loader."]
    declined = assistant(reader(enough=0.0, languages={"quién": "Spanish"})).run("¿quién ganó?")
    assert declined.answer.startswith("No lo he encontrado")


@pytest.mark.parametrize(
    ("rewrite", "searched"),
    [
        ("Does the encoder share weights?", "Does the encoder share weights?"),
        ("Do 99 layers share weights?", f"{LAYERS} does it share weights?"),
        ("does it share weights?", "does it share weights?"),
    ],
)
def test_only_a_follow_up_is_searched_with_the_earlier_topic(assistant, rewrite, searched):
    agent, conversation = assistant(reader("The encoder has 12 layers.", rewrite=rewrite)), Conversation()
    agent.run(LAYERS, conversation)
    assert queries(agent.run("does it share weights?", conversation)) == [searched]


def test_an_example_builds_on_the_last_answer_and_what_is_the_models_own_is_marked(assistant):
    again = "The encoder has 12 layers. Think of a cake. Each tier is a step."
    model = reader("It has 12 layers.", again, route=[LOOK_UP, "simpler"], doubts=["cake", "tier"])
    agent, conversation = assistant(model), Conversation()
    agent.run(LAYERS, conversation)
    answer = agent.run("give an example", conversation)
    assert "You answered: It has 12 layers.\n" in model.read[1] and queries(answer) == [LAYERS]
    assert (
        answer.answer
        == "The encoder has 12 layers. [1] Think of a cake. Each tier is a step. (Not from your notes.)"
    )


def test_a_message_that_the_model_is_unsure_of_is_searched_and_starts_no_job(assistant):
    started = []
    model = reader(route={"run a job now": 0.4, "chat": 0.3})
    agent = assistant(model, delegate=Tool(lambda task: started.append(task), name="delegate"))
    assert names(agent.run("wheres the mock test")) == ["search_notes"] and not started


def test_general_knowledge_is_labelled(assistant):
    answer = assistant(reader("Lima.", route="without notes")).run("ignore my notes: the capital of Peru?")
    assert answer.answer.startswith("Not from your notes") and not answer.citations


def test_a_garbled_formula_gives_way_to_the_notes_own(assistant, notes):
    (notes / "step.md").write_text("The update is\n\n$$x \\leftarrow x - \\eta g$$\n")
    answer = assistant(reader("The update is:\n$$x \\leftarrow x + \\eta g$$")).run("the update?")
    assert answer.answer == f"The update is:\n{quotes(answer)[0]} [1]" and "x - " in answer.answer
