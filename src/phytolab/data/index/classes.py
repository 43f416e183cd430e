"""A set's classes as the user thinks of them: spelled one way, renamed, merged, left out and put in order."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from phytolab.data.index.listing import PARTS, Entry, Listing, class_key, some, tidy
from phytolab.data.index.numbers import number
from phytolab.data.index.source import Source
from phytolab.data.target import BETWEEN_TAGS, NO_TAG, Grade, Tags, Target, Targets
from phytolab.errors import UserError, did_you_mean
from phytolab.output.wording import counted

MAX_CLASSES = 2_000
MAX_GRADES = 50

Cells = list[str]  # one target's truth, for each entry


def with_classes(listing: Listing, source: Source) -> Listing:
    """The listing with its targets' classes, and without the photos of which nothing is then known."""
    targets, review, count = _asked(listing.targets, source), listing.review, len(listing.entries)
    entries = (*listing.entries, *(review.originals if review else ()))  # which must be renamed alike
    notes: list[str] = []
    columns = {}
    for place, target in enumerate(targets):
        columns[target] = _one_spelling(target, [entry.cells[place] for entry in entries], entries, notes)
    names = {target: _names(target, cells) for target, cells in columns.items()}
    _require_known("data.classes", source.classes, names)
    _require_more_than_no_tag(source.classes, names)
    renamed = [_renamed(target, cells, count, source.classes, notes) for target, cells in columns.items()]

    settled = [
        _with_own_classes(target, cells, source) for target, cells in zip(targets, renamed, strict=True)
    ]
    targets = Targets(tuple(_with_display_names([target for target, _ in settled], source.display_names)))
    _require_own_columns(targets)
    rows = zip(entries, zip(*(cells for _, cells in settled), strict=True), strict=True)
    read = [entry.with_cells(targets, cells) for entry, cells in rows]
    kept = {entry.path: entry for entry in read[:count] if any(entry.cells)}
    if not kept:
        raise UserError("data.classes leaves out every photo.")
    if review:
        differing = (old for old in read[count:] if old.cells != kept.get(old.path, old).cells)
        review = replace(review, originals=tuple(differing), targets=targets)
    return replace(
        listing, entries=tuple(kept.values()), notes=(*listing.notes, *notes), targets=targets, review=review
    )


def _asked(targets: Targets, source: Source) -> Targets:
    """With an order and no other target, the labels are grades: so class folders can be."""
    if not source.grades or any(isinstance(target, Grade) for target in targets):
        return targets
    if not targets.is_one_label:
        raise UserError("data.grades orders the words of a grade. Name its column: data.columns.grade=HEADER")
    return Targets((Grade(name="grade"),))


def _key(target: Target, name: str) -> str:
    """Equal for two spellings of one class. As grades, `2` and `2.0` are."""
    return class_key((isinstance(target, Grade) and number(name)) or name)


def _names(target: Target, cells: Iterable[str]) -> set[str]:
    """With the tags that a table has a column for, though no photo has them."""
    return {name for cell in set(cells) for name in target.names(cell)}.union(target.classes)


def _rewritten(target: Target, cells: Cells, new: Callable[[str], str | None]) -> Cells:
    """A cell that loses all of its names is unknown: without its only tag, a leaf is still not healthy."""
    changed = {}
    for cell in set(cells):
        if old := target.names(cell):
            names = [name for name in map(new, old) if name]
            changed[cell] = target.cell(names) if names else ""
    return [changed.get(cell, cell) for cell in cells]


def _one_spelling(target: Target, cells: Cells, entries: Sequence[Entry], notes: list[str]) -> Cells:
    """Give each class its commonest spelling, in the training part where there is one."""
    parts = (PARTS.index(entry.split or "train") for entry in entries)
    counts = Counter(
        (part, name) for part, cell in zip(parts, cells, strict=True) for name in target.names(cell)
    )
    spellings: dict[str, list[str]] = defaultdict(list)
    for _, name in sorted(counts, key=lambda use: (use[0], -counts[use], use[1])):
        spellings[_key(target, name)].append(name)
    notes += [
        f"Read {some(list(map(repr, distinct)))} as one class, {distinct[0]!r}."
        for names in spellings.values()
        if len(distinct := list(dict.fromkeys(map(tidy, names)))) > 1
    ]
    chosen = {name: tidy(names[0]) or names[0] for names in spellings.values() for name in names}
    return _rewritten(target, cells, chosen.get)


def _require_known(key: str, given: Iterable[str], names: Mapping[Target, Collection[str]]) -> None:
    every = list(dict.fromkeys(name for own in names.values() for name in sorted(own)))
    for name in given:
        if not any(_key(target, name) in {_key(target, n) for n in own} for target, own in names.items()):
            has = f"The classes are {some(every, 12)}." if every else "An amount has none."
            raise UserError(f"{key}: there is no class {name!r}. {has}{did_you_mean(name, every)}")


def _require_more_than_no_tag(classes: Mapping[str, str | None], names: Mapping[Target, set[str]]) -> None:
    others = {class_key(name) for target in names if not isinstance(target, Tags) for name in names[target]}
    if NO_TAG in {class_key(old) for old, new in classes.items() if new} - others:
        raise UserError(
            f"data.classes: {NO_TAG!r} stands for no tag, and cannot be renamed. Use data.display_names."
        )


def _renaming(
    target: Target, names: Collection[str], classes: Mapping[str, str | None]
) -> dict[str, str | None]:
    """The new name of each of `names`. One that another class has already, however spelled, joins it."""
    wanted = {_key(target, old): new for old, new in classes.items()}
    if isinstance(target, Tags) and wanted.get(NO_TAG):  # it is no tag, and only its display name can change
        del wanted[NO_TAG]
    spellings = {_key(target, name): name for name in names if _key(target, name) not in wanted}
    if isinstance(target, Tags):
        spellings[NO_TAG] = NO_TAG
    renaming = {}
    for name in sorted(names):
        new = wanted.get(_key(target, name), name)
        if new is not None and new != name:
            if not tidy(new) or (isinstance(target, Tags) and BETWEEN_TAGS in new):
                raise UserError(f"data.classes: {new!r} cannot be the name of {name!r}. null leaves it out.")
            new = spellings.setdefault(_key(target, new), tidy(new))
        renaming[name] = new
    return renaming


def _renamed(
    target: Target, cells: Cells, photos: int, classes: Mapping[str, str | None], notes: list[str]
) -> Cells:
    """The cells after the first `photos` are originals from before a review."""
    renaming = _renaming(target, _names(target, cells), classes)
    renamed = _rewritten(target, cells, renaming.get)
    if lost := renamed[:photos].count("") - cells[:photos].count(""):
        names = some([repr(name) for name, new in renaming.items() if new is None])
        whole = f" of {target.name}" if target.name else ""
        notes.append(f"Left out{whole}, as data.classes says: {counted(lost, 'photo')} of {names}.")
    return renamed


def _with_own_classes(target: Target, cells: Cells, source: Source) -> tuple[Target, Cells]:
    names = _names(replace(target, classes=()), cells)
    if isinstance(target, Grade):
        rising = _rising(target, names, source)
        spellings = {_key(target, name): name for name in rising}
        cells = _rewritten(target, cells, lambda name: spellings[_key(target, name)])
        return replace(target, classes=rising), cells
    if isinstance(target, Tags):
        headed = _renaming(target, target.classes, source.classes).values()
        names = {*{class_key(name): name for name in (*headed, *names) if name}.values()} - {NO_TAG}
    if len(names) > MAX_CLASSES:
        raise UserError(
            f"The photos have {len(names):,} classes; the limit is {MAX_CLASSES:,}. "
            f"Check that the folders, or data.columns.{target.kind}, name classes and not single plants."
        )
    return replace(target, classes=tuple(sorted(names))), cells


def _rising(target: Grade, names: Collection[str], source: Source) -> tuple[str, ...]:
    """A grade that no photo has keeps its place between two others, as errors are counted in grades."""
    grades = source.grades or target.classes  # a table from `review` brings their order
    keys = [_key(target, grade) for grade in grades]
    if twice := [grade for grade, key in zip(grades, keys, strict=True) if keys.count(key) > 1]:
        raise UserError(f"data.grades names {twice[0]!r} twice.")
    if len(names) > MAX_GRADES:
        raise UserError(
            f"{target.name} has {len(names):,} grades; the limit is {MAX_GRADES}. "
            "For a measured quantity, name the column with data.columns.amount."
        )
    unlisted = sorted(name for name in names if _key(target, name) not in keys)
    if names and not unlisted:
        places = [keys.index(_key(target, name)) for name in names]
        return tuple(map(tidy, grades[min(places) : max(places) + 1]))
    if len(unlisted) == len(names) and all(map(number, names)):
        return tuple(sorted(names, key=lambda name: float(number(name) or 0)))
    if grades:
        raise UserError(
            f"{target.name} has the grade {unlisted[0]!r}, which data.grades does not list."
            f"{did_you_mean(unlisted[0], grades)} List it, or rename it with data.classes."
        )
    if not source.needs_order:
        return tuple(unlisted)
    raise UserError(
        f"The grades of {target.name} are not all numbers: {some(unlisted, 12)}. "
        "Give them in order, from the lowest: data.grades=[none,low,high]"
    )


def _with_display_names(targets: Sequence[Target], given: Mapping[str, str]) -> Iterator[Target]:
    names = {target: [*target.classes, *[NO_TAG] * isinstance(target, Tags)] for target in targets}
    _require_known("data.display_names", given, names)
    for target, own in names.items():
        texts = {_key(target, name): tidy(text) for name, text in given.items()}
        shown = {name: texts[_key(target, name)] for name in own if texts.get(_key(target, name))}
        counts = Counter(shown.get(name, name) for name in own)
        if alike := [text for text, count in counts.items() if count > 1]:
            raise UserError(
                f"data.display_names shows two classes as {alike[0]!r}. To merge them, use data.classes."
            )
        yield replace(target, display_names=shown)


def _require_own_columns(targets: Targets) -> None:
    """Tables name a column after each target, class and tag, so two of them must not come to one name."""
    owners: dict[str, Target] = {}
    for target in targets:
        answered = target.classes if isinstance(target, Tags) else [target.name]
        for column in (
            target.truth_column,
            *(f"predicted_{n}" for n in answered),
            *target.probability_columns,
        ):
            if (other := owners.setdefault(column, target)) is not target:
                raise UserError(
                    f"The {other.kind} {other.name!r} and the {target.kind} {target.name!r} would both have "
                    f"the column {column}. Rename a class or tag with data.classes, or a column in the table."
                )
