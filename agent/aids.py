"""The ways in which the harness helps a small model. Each can be switched off, to measure what it buys."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

from ..core import SurefootError


@dataclass(frozen=True)
class Aids:
    grammar: bool = True
    """Calls and JSON are decoded under a grammar."""
    choose: bool = True
    """The next action is picked by scoring a few allowed continuations."""
    shortlist: bool = True
    """Of many tools, only those relevant to the turn are offered."""
    rewrite: bool = True
    """A follow-up is rewritten to stand alone before a search, and stands beside the last result in the loop."""
    figures: bool = True
    """Figures and names must come from the evidence, the question or a tool."""
    relevance: bool = True
    """The evidence must hold an answer to what was asked."""
    support: bool = True
    """The evidence must entail each claim."""
    retry: bool = True
    """After a failed check or a tool's passing fault, try again."""
    arguments: bool = True
    """A call with a miscopied figure is written again before it runs."""
    programs: bool = True
    """Code is written in a fence, and in other styles until two programs print the same."""
    vote: bool = False
    """Every step is sampled until one answer leads by two. That at least doubles its time."""

    @staticmethod
    def named(policy: str) -> "Aids":
        """`checked` is the default. Each of the others has only some aids on."""
        if policy not in POLICIES:
            raise SurefootError(
                f"There is no policy named {policy!r}. The policies are: {', '.join(POLICIES)}."
            )
        return Aids(**{field.name: field.name in POLICIES[policy] for field in fields(Aids)})

    @staticmethod
    def without(names: Iterable[str]) -> "Aids":
        names, known = list(names), [field.name for field in fields(Aids)]
        if unknown := [name for name in names if name not in known]:
            raise SurefootError(f"There is no aid named {unknown[0]!r}. The aids are: {', '.join(known)}.")
        return Aids(**dict.fromkeys(names, False))


POLICIES: dict[str, tuple[str, ...]] = {
    "plain": (),
    "grammar": ("grammar", "choose"),
    "retry": ("retry",),
    "verify": ("arguments", "figures", "relevance", "support", "retry"),
    "vote": ("vote",),
    "checked": tuple(field.name for field in fields(Aids) if field.default),
}
