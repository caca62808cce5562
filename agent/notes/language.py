"""The language to answer in."""

from ...core import SystemMessage, UserMessage
from ..turn import Steps, Turn
from ..window import Prompt, brief, worked

ENGLISH, OTHER = "English", "the language of the message"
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
            ("什么是光合作用", OTHER),
        ]
    ),
]
_JUDGED_CHARS = 120


def asked_in(turn: Turn) -> Steps[str]:
    """Told only to follow the question, the model often follows the notes."""
    prompt = Prompt(_JUDGE, [UserMessage(brief(turn.question, _JUDGED_CHARS))], lasting=True)
    return (yield from turn.choose("language", prompt, [*NOT_FOUND, OTHER])).best
