"""The languages that keyword search has stems and stop words for, and telling them apart by those words."""

import re
from collections import Counter
from collections.abc import Sequence

from .dates import folded

ENGLISH = "English"
# Without accents, as people type them. Each name is also that of a Snowball stemmer.
_STOP_WORDS = {
    ENGLISH: """a about all also am an and any are as at be been being but by can could did do does for from
        had has have he her him his how i if in into is it its me my of on or our s she should so t than that
        the their them then there these they this those to us was we were what whats when where which who whom
        whose why will with would you your""",
    "French": """a au aux avec c ce ces cet cette combien comment d dans de des dois donc du elle elles en est
        et etre faut il ils j je l la le les leur lui m ma mais me mes moi mon n ne nous on ont ou par pas peut
        pour pourquoi qu quand que quel quelle quelles quels qui quoi s sa se ses si sont sur t tu un une vous
        y""",
    "Spanish": """a al como con cual cuales cuando cuanto cuantos de del donde el ella en entre era es esa ese
        eso esta estan este esto fue ha han hay la las le lo los me mi mis muy no o para pero por puede puedo
        que quien se ser si sobre son su sus un una unas unos y yo""",
    "German": """aber als am an auch auf aus bei das dass dem den der des die diese dieser dieses du durch ein
        eine einem einen einer eines er es fur gibt hat haben ich ihr im in ist kann man mein meine meinen mich
        mir mit muss nach nicht oder sich sie sind uber um und vom von wann war warum was welche welcher welches
        wenn wer werden wie wieso wir wird wo zu zum zur""",
    "Italian": """a ai al alla alle anche che chi ci come con cos cosa d da dal dalla degli dei del dell della
        delle di dove e ed gli ha hanno ho i il in io l la le lo ma mi mia mio ne nel nell nella non o per
        perche posso puo qual quale quali quando quanto questa questo se si sono su sul sulla tra un una uno""",
    "Portuguese": """a ao aos as com como da das de do dos e ela ele em entre essa esse esta este eu foi ha isso
        mas me meu minha na nao nas no nos o onde os ou para pela pelo pode por porque posso quais qual quando
        quanto que quem sao se ser seu sobre sua tem um uma""",
}
STOP_WORDS_OF = {language: frozenset(words.split()) for language, words in _STOP_WORDS.items()}
LANGUAGES = tuple(STOP_WORDS_OF)
_SAMPLE_CHARS = 20_000
_WORDS_A_STOP_WORD, _MOST_NEEDED = 40, 10
_WORD = re.compile(r"[^\W\d_]+")


def language_of(text: str, expected: Sequence[str] = (ENGLISH,)) -> str:
    """The language that most of its stop words are in, or "". A tie goes to the first that is expected.

    A language that is not expected needs several different words: "MIT", "die" and a column of "no" are
    English too.
    """
    words = Counter(_WORD.findall(folded(text[:_SAMPLE_CHARS])))
    needed = min(2 + words.total() // _WORDS_A_STOP_WORD, _MOST_NEEDED)
    scores = {}
    for language in filter(None, dict.fromkeys([*expected, *LANGUAGES])):
        found = STOP_WORDS_OF[language] & words.keys()
        # A letter is a variable as often as it is a word.
        if found if language in expected else sum(len(word) > 1 for word in found) >= needed:
            scores[language] = sum(words[word] if len(word) > 1 else 1 for word in found)
    return max(scores, key=scores.__getitem__, default="")
