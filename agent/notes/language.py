"""The language to answer in."""

from ...core import Request, SystemMessage, UserMessage
from ..turn import Steps, Turn
from ..window import Prompt, brief, worked

ENGLISH, _OTHER = "English", "Other"
NOT_FOUND = {
    ENGLISH: "I could not find that in your notes. You can ask me to answer from general knowledge.",
    "French": "Je n'ai pas trouvé cela dans vos notes. Vous pouvez me demander de répondre sans elles.",
    "Spanish": "No lo he encontrado en tus apuntes. Puedes pedirme que responda sin ellos.",
    "German": "Das habe ich in deinen Notizen nicht gefunden. Du kannst mich bitten, ohne sie zu antworten.",
    "Italian": "Non l'ho trovato nei tuoi appunti. Puoi chiedermi di rispondere senza usarli.",
    "Portuguese": "Não encontrei isso nas suas notas. Pode pedir-me para responder sem elas.",
}
_JUDGE = [
    SystemMessage("Name the language that the message is written in. Do not answer it."),
    *worked(
        [
            ("c'est quoi un buffer overflow", "French"),
            ("ATP vs ADP", ENGLISH),
            ("o que é um hash table", "Portuguese"),
            ("who wrote La Bohème", ENGLISH),
            ("什么是光合作用", _OTHER),
            ("eli5 pls", ENGLISH),
            ("wozu dient der Cache", "German"),
            ("why dont i use la place here", ENGLISH),
        ]
    ),
]
_INTO = "Into {}: {}"
_TRANSLATING = [
    SystemMessage("Translate the sentence faithfully. Write only the translation."),
    *worked([(_INTO.format(ENGLISH, "Las compuertas no son de roble."), "The gates are not made of oak.")]),
]
_SENTENCE_TOKENS = 120
_JUDGED_CHARS, _LIKELY_ENOUGH = 120, 0.4


def asked_in(turn: Turn) -> Steps[str]:
    """Told only to follow the question, the model often follows the notes."""
    prompt = Prompt(_JUDGE, [UserMessage(brief(turn.question, _JUDGED_CHARS))], lasting=True)
    odds = (yield from turn.choose("language", prompt, [*NOT_FOUND, _OTHER])).probabilities
    best = max(odds, key=odds.__getitem__)
    # A few careless words or names look like any language.
    return (
        ENGLISH if odds[ENGLISH] > _LIKELY_ENOUGH else "the question's language" if best == _OTHER else best
    )


def translated(turn: Turn, sentence: str, language: str) -> Steps[str]:
    prompt = Prompt(_TRANSLATING, [UserMessage(_INTO.format(language, sentence))], lasting=True)
    reply = yield from turn.generate("translate", prompt, Request(max_tokens=_SENTENCE_TOKENS, stop=("\n",)))
    return reply.text.strip() or sentence
