"""Comparing a call with one that was stored before a deploy added, removed or renamed a parameter."""

from dataclasses import dataclass
from itertools import chain, combinations, islice

from agentpause_client.values import Json, canonical, same

MOST_EARLIER_FORMS = 15


@dataclass(frozen=True)
class Invocation:
    """`args` include those that were `defaulted`. With `**kwargs` it `takes_any`, so a missing name proves nothing."""

    args: Json
    defaulted: frozenset[str]
    takes_any: bool

    def agrees_with(self, stored: Json) -> bool:
        """Whether every argument that the caller gave is as it was, if the function had it then."""
        return all(same(stored[name], self.args[name]) for name in stored.keys() & self.args.keys() - self.defaulted)

    def can_run_as(self, stored: Json) -> bool:
        """Whether those arguments, which a person may have approved, have a value for all that the caller gave."""
        supplied = {*stored, *self._renamed(stored).values(), *self.defaulted}
        return self.agrees_with(stored) and supplied.issuperset(self.args)

    def surely_is(self, stored: Json) -> bool:
        """Whether only the signature tells the two apart."""
        gone = stored.keys() - self.args.keys()
        unchanged = all(same(stored[name], self.args[name]) for name in stored.keys() - gone)
        is_plain = len(self._renamed(stored)) <= 1 and not (gone and self.takes_any)
        return unchanged and is_plain and self.can_run_as(stored)

    def may_be(self, stored: Json) -> bool:
        is_reordered = sorted(map(canonical, stored.values())) == sorted(map(canonical, self.args.values()))
        return self.agrees_with(stored) or (is_reordered and list(stored) != list(self.args))

    def respell(self, args: Json, first: Json) -> Json:
        """`args` as the function takes them now. They are those of a step that was `first` proposed with the others.

        One that it no longer takes is kept, so that the call fails rather than run without it.
        """
        if args.keys() == first.keys() == self.args.keys():
            return args
        renamed = self._renamed(first)
        kept = {renamed.get(name, name): value for name, value in args.items()}
        return kept | {name: self.args[name] for name in self.defaulted if name not in kept}

    def removed(self, args: Json, first: Json) -> list[str]:
        """Those of a step's `args` that the function has lost since the step was `first` proposed."""
        gone = first.keys() - self.args.keys() - self._renamed(first).keys()
        return [] if self.takes_any else sorted(gone & args.keys())

    def earlier_forms(self) -> list[Json]:
        """The call as it would have been without some of its defaults: the last ones, and then the fewest."""
        names = tuple(name for name in self.args if name in self.defaulted)
        last = [names[-count:] for count in range(1, len(names) + 1)]
        others = (some for count in range(1, len(names)) for some in combinations(names, count) if some not in last)
        left_out = islice(chain(last, others), MOST_EARLIER_FORMS)
        return [{name: value for name, value in self.args.items() if name not in some} for some in left_out]

    def _renamed(self, stored: Json) -> dict[str, str]:
        """Old names to new ones, by their values."""
        renamed: dict[str, str] = {}
        for new in (name for name in self.args if name not in stored and name not in self.defaulted):
            gone = (name for name in stored if name not in self.args and name not in renamed)
            if old := next((name for name in gone if same(stored[name], self.args[new])), None):
                renamed[old] = new
        return renamed
