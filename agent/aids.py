"""The ways in which the harness helps a small model. Each can be switched off, to measure what it buys."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

from ..core import SurefootError


@dataclass(frozen=True)
class Aids:
    grammar: bool = True
    """Calls and JSON are decoded under a grammar."""
    shortlist: bool = True
    """Of many tools, only those relevant to the turn are offered."""
    rewrite: bool = True
    """A follow-up is rewritten to stand alone before a search."""
    figures: bool = True
    """Figures and names must come from the evidence, the question or a tool."""
    relevance: bool = True
    """The evidence must hold an answer to what was asked."""
    support: bool = True
    """The evidence must entail each claim."""
    retry: bool = True
    """After a failed check or a tool's passing fault, try again."""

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
    "grammar": ("grammar",),
    "retry": ("retry",),
    "verify": ("figures", "relevance", "support", "retry"),
    "checked": tuple(field.name for field in fields(Aids)),
}
