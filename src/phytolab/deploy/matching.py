"""The truths of a new set in a model's own words: its targets, and its spelling of each class."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from phytolab.data.index.listing import Entry, Listing, class_key, some
from phytolab.data.index.numbers import number
from phytolab.data.index.source import Columns
from phytolab.data.index.tags import lists_among
from phytolab.data.target import NO_TAG, Amount, Grade, Tags, Target, Targets
from phytolab.errors import UserError, did_you_mean
from phytolab.output.terminal import warn


@dataclass(frozen=True)
class Match:
    """A target of the model, and the one at `place` in the set that holds its truth."""

    target: Target
    theirs: Target
    place: int
    spellings: dict[str, str]  # the model's name for each of theirs that it knows

    def cell(self, entry: Entry) -> str:
        """Empty where the truth is unknown, or names nothing that the model knows."""
        cell = entry.cells[self.place]
        if not (names := self._names(cell)):
            return cell
        known = [self.spellings[name] for name in names if name in self.spellings]
        return self.target.cell([n for own in known for n in self.target.names(own)]) if known else ""

    def unknown(self, entry: Entry) -> list[str]:
        return [name for name in self._names(entry.cells[self.place]) if name not in self.spellings]

    def _names(self, cell: str) -> list[str]:
        return (self.theirs if isinstance(self.target, Tags) else self.target).names(cell)


def match(targets: Targets, listing: Listing, columns: Columns) -> list[Match]:
    """For those targets that the set has a truth for. It warns of the others, and of unknown classes."""
    theirs, matches = list(listing.targets), []
    if listing.targets.is_one_label and isinstance(columns.label, str):
        theirs = [replace(theirs[0], name=columns.label)]
    pairs = _pairs(list(targets), theirs)
    for target, other in pairs.items():
        place = theirs.index(other)
        bare = Match(target, other, place, {})
        names = sorted({name for entry in listing.entries for name in bare.unknown(entry)})
        spellings = _lists(target, names) | _spellings(target, names)
        if names and not spellings:
            raise _none_known(target, names)
        for name in (name for name in names if name not in spellings):
            hint = did_you_mean(name, set(target.classes) - set(spellings.values()))
            whose = "which is" if isinstance(target, Tags) else "whose photos are"
            warn(f"The model does not know the class {name}, {whose} left out of the scores.{hint}")
        matches.append(Match(_as_marked(target, other, columns), other, place, spellings))
    if missing := [target for target in targets if target not in pairs]:
        flags = " ".join(dict.fromkeys(f"--column {target.kind}=HEADER" for target in missing))
        message = f"The labels have no column for {some([target.name for target in missing])}"
        if not matches:
            raise UserError(f"{message}, which the model answers. Name it: {flags}")
        warn(f"{message}, so that is not scored. If one has another header, name it: {flags}")
    return matches


def _pairs(own: Sequence[Target], theirs: Sequence[Target]) -> dict[Target, Target]:
    """By name, and then by kind. A set with one target, such as class folders, is known by its classes."""
    if len(own) == len(theirs) == 1 and isinstance(own[0], Amount) == isinstance(theirs[0], Amount):
        return {own[0]: theirs[0]}
    pairs = {
        target: other
        for target in own
        for other in theirs
        if (target.kind, class_key(target.name)) == (other.kind, class_key(other.name))
    }
    if not pairs and len(theirs) == 1 and theirs[0].classes:
        shared = {target: len(_spellings(target, theirs[0].classes)) for target in own}
        if len(best := [target for target in own if 0 < shared[target] == max(shared.values())]) == 1:
            return {best[0]: theirs[0]}
    for kind in {target.kind for target in own}:
        left = [target for target in own if target.kind == kind and target not in pairs]
        spare = [other for other in theirs if other.kind == kind and other not in pairs.values()]
        if len(left) == len(spare):
            pairs |= zip(left, spare, strict=True)
    return {target: pairs[target] for target in own if target in pairs}


def _spellings(target: Target, names: Iterable[str]) -> dict[str, str]:
    """A class is also known by its display name."""

    def key(name: str) -> str:
        return class_key((isinstance(target, Grade) and number(name)) or name)

    classes = [*target.classes, *[NO_TAG] * isinstance(target, Tags)]
    known = {key(target.shown(name)): name for name in classes} | {key(name): name for name in classes}
    return {name: known[key(name)] for name in names if key(name) in known}


def _lists(target: Target, names: Sequence[str]) -> dict[str, str]:
    """`scab rust` lists two of the model's tags, though in a small set neither need stand alone."""
    if not isinstance(target, Tags):
        return {}
    lists = lists_among({*names, *target.classes})
    spelled = {name: _spellings(target, lists[name]) for name in names if name in lists}
    return {
        name: target.cell(list(own.values())) for name, own in spelled.items() if set(own) == set(lists[name])
    }


def _as_marked(target: Target, theirs: Target, columns: Columns) -> Target:
    """A table with a column for each tag says nothing of a tag that has none."""
    headers = columns.headers.get(Tags.kind, ())
    if not isinstance(target, Tags) or not headers or class_key(headers[0]) == class_key(theirs.name):
        return target
    marked = set(_spellings(target, theirs.classes).values())
    if not marked:
        raise _none_known(target, theirs.classes)
    if lacking := [tag for tag in target.classes if tag not in marked]:
        warn(f"The labels have no column for {some(lacking)}, so that is not scored.")
    return replace(target, classes=tuple(tag for tag in target.classes if tag in marked))


def _none_known(target: Target, names: Sequence[str]) -> UserError:
    return UserError(
        f"The model knows none of the classes {some(names)}.\n"
        f"Name the folders or labels as it does, or map them with --classes: {some(target.classes, 20)}."
    )
