"""What `fit` can afford: how many pixels, how many changed photos, and how long the heads train.

Work is counted in passes: the time that the frozen backbones take for one photo at the usual size.
"""

import math
from dataclasses import dataclass

USUAL_SIDE = 224
PATCH = 14
AREAS = (4, 2.25, 1.5, 1, 0.56, 0.25)  # as multiples of the usual one
MOST_OBLONG = 3

LEAST_CHANGED, MOST_CHANGED = 0.25, 2  # for each photo
STEPS = 7  # of a head, times the root of the number of photos
VIEWS_PER_STEP = 20
VARIANT_COST = 1.3  # its pass, and what the ridges and the heads then do with it
STEP_COST = 1.1  # of a patch head and a tuned one
VIEW_COST = 0.08
FIXED_SECONDS = 25  # to start, read the photos and write the report

DEFAULT_PASSES = 7500  # six minutes of two recent cores
DEFAULT_PASSES_PER_PHOTO = 2.8  # for a set too large for that


@dataclass(frozen=True)
class Effort:
    area: float
    changed: int
    steps: int  # of each head

    def views(self, photos: int) -> int:
        """For the tuned heads: so many that a head seldom sees one twice, and at least one of each photo."""
        return max(VIEWS_PER_STEP * self.steps, photos)

    def passes(self, photos: int, heads: int) -> float:
        return _cost_of(self.area) * (VARIANT_COST * (photos + self.changed) + _step_cost(heads) * self.steps)

    def after_first_pass(self, photos: int, heads: int) -> float:
        """What is left once the photos as they are have been through, in passes at this size."""
        return self.passes(photos, heads) / _cost_of(self.area) - photos


def default_passes(photos: int) -> float:
    """It does not depend on the machine, so that by default every machine follows the same plan."""
    return max(DEFAULT_PASSES, DEFAULT_PASSES_PER_PHOTO * photos)


def passes_within(minutes: float, seconds_per_pass: float) -> float:
    return (60 * minutes - FIXED_SECONDS) / seconds_per_pass


def minutes_for(passes: float, seconds_per_pass: float) -> float:
    return (passes * seconds_per_pass + FIXED_SECONDS) / 60


def affordable_area(photos: int, heads: int, passes: float, largest: float) -> float:
    """More pixels than usual only once every photo has a changed copy; fewer only when nothing else fits."""
    for area in AREAS:
        wanted = Effort(area, photos, _steps(photos)) if area > 1 else _least(area, photos)
        if area <= max(largest, 1) and wanted.passes(photos, heads) <= passes:
            return area
    return AREAS[-1]


def effort(area: float, photos: int, heads: int, passes: float) -> Effort:
    """What is left after the least goes to the heads, and then to changed photos."""
    least = _least(area, photos)
    left = max(passes - least.passes(photos, heads), 0) / _cost_of(area)
    steps = min(_steps(photos) - least.steps, int(left / _step_cost(heads)))
    changed = least.changed + int((left - _step_cost(heads) * steps) / VARIANT_COST)
    return Effort(area, min(changed, MOST_CHANGED * photos), least.steps + steps)


def shape_for(area: float, aspect: float) -> tuple[int, int]:
    """Height and width in whole patches. `aspect` is height over width."""
    stretch = math.sqrt(min(max(aspect, 1 / MOST_OBLONG), MOST_OBLONG))
    patches = math.sqrt(area) * USUAL_SIDE / PATCH
    return PATCH * round(patches * stretch), PATCH * round(patches / stretch)


def _least(area: float, photos: int) -> Effort:
    return Effort(area, math.ceil(LEAST_CHANGED * photos), _steps(photos) // 2)


def _steps(photos: int) -> int:
    return round(STEPS * math.sqrt(max(photos, 100)))


def _step_cost(heads: int) -> float:
    return STEP_COST * heads + VIEW_COST * VIEWS_PER_STEP


def _cost_of(area: float) -> float:
    """Attention, a fifth of the usual pass, grows with the square of the area."""
    return 0.8 * area + 0.2 * area**2
