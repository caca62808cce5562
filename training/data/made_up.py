"""Tasks for runs that are given no data. Each function gives the items to train on, and those held out."""

from datetime import date, timedelta
from random import Random

Items = list[tuple[str, ...]]

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
fifteenth sixteenth seventeenth eighteenth nineteenth twentieth""".split()  # noqa: SIM905
_ORDINALS += [*(f"twenty-{word}" for word in _ORDINALS[:9]), "thirtieth", "thirty-first"]
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_DATE_FORMS = (
    "{day} {month} {year}",
    "{month} {day}, {year}",
    "{month} {nth}, {year}",
    "{nth} of {month} {year}",
    "the {ordinal} of {month}, {year}",
    "{month} the {ordinal}, {year}",
    "{weekday}, {day} {month} {year}",
    "{day} {short} {year}",
    "{short} {day} {year}",
)
_FIRST_DAY, _DAYS = date(1900, 1, 1), 73_000

_ANIMALS = """
dog cat horse rabbit tiger lion bear wolf fox deer mouse sheep goat cow pig duck goose owl eagle shark whale
dolphin frog snake turtle monkey zebra giraffe elephant camel otter beaver squirrel parrot penguin swan crab
lobster spider bee butterfly donkey leopard panda kangaroo hamster lizard salmon pigeon chicken
""".split()  # noqa: SIM905
_THINGS = """
chair table lamp spoon hammer pencil bottle window ladder pillow mirror basket clock candle bucket wallet
helmet kettle guitar camera bicycle tractor bridge tower castle train boat rocket carpet blanket umbrella
drum piano truck fence barrel shovel sofa jacket boot plate bowl knife violin wagon tent door wheel bench
brush
""".split()  # noqa: SIM905
_OFFERS = (
    "Should I draw the {} or the {}?",
    "Pick one for my story: the {} or the {}.",
    "Which is better for a logo, the {} or the {}?",
    "The {} or the {}: which do you like more?",
)
_PICKS = ("The {}.", "I would go with the {}.", "Take the {}.")


def dates(seed: int, count: int = 20_000, held_out: int = 500) -> tuple[Items, Items]:
    """Dates in words, and in ISO form. No day is on both sides."""
    random, pairs = Random(seed), []
    for offset in random.sample(range(_DAYS), count + held_out):
        day = _FIRST_DAY + timedelta(offset)
        month, ordinal = _MONTHS[day.month - 1], _ORDINALS[day.day - 1]
        words = {"month": month, "short": month[:3], "ordinal": ordinal, "nth": f"{day.day}{ordinal[-2:]}"}
        written = random.choice(_DATE_FORMS).format(
            day=day.day, year=day.year, weekday=_WEEKDAYS[day.weekday()], **words
        )
        pairs.append((written.lower() if random.random() < 0.2 else written, day.isoformat()))
    return pairs[held_out:], pairs[:held_out]


def preferences(seed: int, count: int = 400, held_out: int = 200) -> tuple[Items, Items]:
    """A taste for animals over things. The held-out pairs name only animals and things that training does not."""
    random = Random(seed)
    animals, things = (random.sample(words, len(words)) for words in (_ANIMALS, _THINGS))

    def drawn(part: slice) -> tuple[str, ...]:
        animal, thing, reply = (
            random.choice(animals[part]),
            random.choice(things[part]),
            random.choice(_PICKS),
        )
        return (
            random.choice(_OFFERS).format(*random.sample([animal, thing], 2)),
            reply.format(animal),
            reply.format(thing),
        )

    unseen = len(animals) * 3 // 10
    return [drawn(slice(unseen, None)) for _ in range(count)], [drawn(slice(unseen)) for _ in range(held_out)]


KEYS = "ABCDEFGH"


def recall(seed: int, gap: int, count: int, held_out: int = 256) -> tuple[Items, Items]:
    """A letter, `gap` - 1 digits that do not matter, and a question mark. The answer is the letter."""
    random = Random(seed)
    keys = random.choices(KEYS, k=count + held_out)
    items: Items = [(f"{key}{''.join(random.choices('0123456789', k=gap - 1))}?", key) for key in keys]
    return items[held_out:], items[:held_out]
