"""What the search for copies has found in a picture, or in a pair, is cached: it depends on no other."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from xxhash import xxh3_128_hexdigest

from phytolab.data.shelf import Row, Rows, Shelf
from phytolab.parallel import in_threads

# Part of the cache's keys: raise it with any change to which pictures join.
VERSION = 4


class Memory:
    def __init__(self, pictures: Sequence[np.ndarray]) -> None:
        self._pictures = pictures
        self._names = [xxh3_128_hexdigest(picture.tobytes()) for picture in pictures]
        self._verdicts = Shelf("pairs", VERSION)

    def of_each(self, kind: str, measure: Callable[[np.ndarray], Row], doing: str) -> Rows:
        measured = partial(in_threads, lambda place: measure(self._pictures[place]))
        return Shelf(kind, VERSION).fill(self._names, measured, doing)

    def verdicts(self, pairs: Sequence[tuple[int, int]]) -> list[bool | None]:
        """Whether each pair is one picture, if it has been judged."""
        return self._verdicts.get(list(map(self._name, pairs))).values("same")

    def keep(self, verdicts: dict[tuple[int, int], bool]) -> None:
        self._verdicts.put(list(map(self._name, verdicts)), ({"same": same} for same in verdicts.values()))

    def _name(self, pair: tuple[int, int]) -> str:
        return " ".join(self._names[place] for place in pair)
