"""Seeded worlds of tools. Each tool follows one link, from one thing's id to another's."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import BaseModel

from ....core import ToolError
from ....tools import Tool

_THINGS = 400


class Link(NamedTuple):
    source: str
    name: str
    target: str


class Found(BaseModel):
    id: str
    since: int


# Each is "kind: link > kind". The planner's design may be tuned on the first table, and never on the second.
TUNING = {
    "harbour": "boat: skipper > sailor, berth > quay, tender > boat; sailor: mentor > sailor, first boat > boat, "
    "union > guild; quay: warden > sailor, largest boat > boat, operator > guild; "
    "guild: chair > sailor, home quay > quay, flagship > boat",
    "theatre": "play: lead > actor, venue > hall, sequel > play; actor: understudy > actor, debut > play, "
    "agency > firm; hall: patron > actor, current play > play, owner > firm; "
    "firm: founder > actor, rehearsal hall > hall, biggest hit > play",
}
HELD_OUT = {
    "observatory": "star: discoverer > astronomer, companion > star, catalogue > survey; astronomer: supervisor > "
    "astronomer, thesis star > star, workplace > telescope; telescope: director > astronomer, next target > star, "
    "main survey > survey; survey: editor > astronomer, instrument > telescope, brightest star > star",
    "stables": "horse: rider > jockey, dam > horse, home > yard; jockey: rival > jockey, favourite horse > horse, "
    "last race > race; yard: manager > jockey, oldest horse > horse, sponsored race > race; "
    "race: winner > horse, host > yard, steward > jockey",
    "railway": "train: driver > worker, terminus > station, connection > train; worker: deputy > worker, "
    "usual train > train, base > depot; station: stationmaster > worker, night train > train, nearest depot > depot; "
    "depot: foreman > worker, spare train > train, junction > station",
}


@dataclass(frozen=True)
class World:
    name: str
    seed: str

    @cached_property
    def links(self) -> list[Link]:
        kinds = (part.split(": ") for part in (TUNING | HELD_OUT)[self.name].split("; "))
        links = [Link(kind, *link.split(" > ")) for kind, listed in kinds for link in listed.split(", ")]
        return random.Random(self.seed).sample(links, len(links))

    def ids(self, kind: str) -> Sequence[str]:
        return [f"{kind[:2].upper()}-{number}" for number in range(100, 100 + _THINGS)]

    def follow(self, link: Link, id: str) -> str:
        if id not in (ids := self.ids(link.source)):
            raise ToolError(f"There is no {link.source} {id!r}.")
        return random.Random(f"{self.seed} {link}").sample(self.ids(link.target), _THINGS)[ids.index(id)]

    def tools(self) -> list[Tool[..., Any]]:
        """Every third gives a record, and the others a bare id."""
        return [self._tool(link, gives_record=place % 3 == 0) for place, link in enumerate(self.links)]

    def _tool(self, link: Link, gives_record: bool) -> Tool[..., Any]:
        def bare(id: str) -> str:
            return self.follow(link, id)

        def record(id: str) -> Found:
            return Found(id=self.follow(link, id), since=random.Random(id).randrange(1990, 2020))

        return Tool(
            record if gives_record else bare,
            name=f"get_{link.name.replace(' ', '_')}",
            description=f"Takes the id of one {link.source}, and finds the {link.target} that is its {link.name}.",
            read_only=True,
        )
