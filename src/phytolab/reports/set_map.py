"""The map of a run's photos, coloured by what is asked and by what should not matter."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from phytolab.data.splitting.sites import UNKNOWN
from phytolab.data.target import Amount, Grade, Target, Targets
from phytolab.errors import UserError
from phytolab.evaluation.figures import amount
from phytolab.output.terminal import warn
from phytolab.output.wording import percent
from phytolab.reports.charts import PALETTE, chart, chart_uri, shortened
from phytolab.runs import Run

LOOKS = list(product("o^", PALETTE))  # a marker and a colour
FAINT = "#c9cfcb"
AMOUNT_BANDS = 5
LEAST_COMPARED = 20

Shown = tuple[str, str, str]  # a chart's source, title and caption


@dataclass(frozen=True)
class SetMap:
    charts: list[Shown]
    shown: int
    photos: int
    cues: list[str]  # "day" and "site", where the photos differ in them


def set_map(run: Run, targets: Targets) -> SetMap | None:
    """None for a run that has no embeddings."""
    try:
        if (every := run.embeddings) is None:
            return None
    except UserError as error:
        warn(f"No map can be drawn. {error}")
        return None
    split = run.split.drop_duplicates("path").drop(columns="site", errors="ignore")
    photos = every.photos.dropna().merge(split, on="path")
    vectors = every.take(photos["path"]).vectors
    cues = [cue for cue in ("day", "site") if len(set(photos[cue]) - {""}) > 1]
    if photos["site"].replace(UNKNOWN, "").equals(photos["day"]):  # the days were taken for sites
        cues = cues[:1]
    charts = [_by_target(photos, target) for target in targets]
    charts += [_by_cue(photos, cue, _sticking(photos, vectors, cue, targets)) for cue in cues]
    return SetMap(charts, len(photos), len(every.photos), cues)


def _by_target(photos: pd.DataFrame, target: Target) -> Shown:
    cells, name = photos[target.truth_column], target.name or "class"
    if isinstance(target, Amount):
        values = pd.to_numeric(cells)
        bands = values.groupby(np.ceil(AMOUNT_BANDS * values.rank(method="min", pct=True)))
        named = {band: " to ".join(dict.fromkeys(map(amount, (own.min(), own.max())))) for band, own in bands}
        layers = {text: cells.index.isin(bands.groups[band]) for band, text in named.items()}
    else:
        kinds = target.classes if isinstance(target, Grade) else _commonest(cells)
        layers = {" and ".join(map(target.shown, target.names(kind))): cells == kind for kind in kinds}
    rising = product("o", mpl.colormaps["viridis"](np.linspace(0.9, 0, len(layers))))
    looks = list(rising) if isinstance(target, Amount | Grade) else LOOKS
    return chart_uri(_drawn(photos, layers, looks)), f"Map by {name}", ""


def _by_cue(photos: pd.DataFrame, cue: str, caption: str) -> Shown:
    layers = {value: photos[cue] == value for value in _commonest(photos[cue])}
    return chart_uri(_drawn(photos, layers, LOOKS)), f"Map by {cue}", caption


def _commonest(values: pd.Series) -> list[str]:
    """As many as can be told apart, by name. The rarest come last, since they have to share colours."""
    ranked = values[values != ""].value_counts().index
    return [*sorted(ranked[: len(PALETTE)]), *sorted(ranked[len(PALETTE) : len(LOOKS)])]


def _drawn(photos: pd.DataFrame, layers: dict[str, np.ndarray], looks: Sequence[tuple[str, object]]) -> Axes:
    """The largest layers lie lowest, so that none hides a small one."""
    rest = ~np.any([np.zeros(len(photos), bool), *layers.values()], axis=0)
    dots = [(name, np.asarray(own), *look) for (name, own), look in zip(layers.items(), looks, strict=False)]
    dots += [("other or unknown", rest, "o", FAINT)] * bool(rest.any())
    size = float(np.clip(100 / np.sqrt(len(photos)), 3.2, 6))
    with chart(size=(4.4, 3.7 + 0.17 * -(-len(dots) // 2))) as axes:
        for _, own, marker, colour in dots:
            depth = 0 if own is rest else 2 - own.mean()
            x, y = photos[["x", "y"]][own].to_numpy().T
            axes.plot(x, y, marker, color=colour, markersize=size, markeredgewidth=0, zorder=depth)
        axes.set_axis_off()
        names = [shortened(name, 24) for name, *_ in dots]
        axes.figure.legend(axes.lines, names, loc="outside lower center", ncols=2, markerscale=6 / size)
    return axes


def _sticking(photos: pd.DataFrame, vectors: np.ndarray, cue: str, targets: Targets) -> str:
    """The map in a figure. Within a class, since like classes go together whatever the model sees."""
    classed = [target.truth_column for target in targets if target.classes]
    values, groups = photos[cue].to_numpy(str), photos["group"].factorize()[0]
    kinds = photos.groupby(classed).ngroup().to_numpy() if classed else np.zeros(len(photos))
    rivals = (kinds[:, None] == kinds) & (groups[:, None] != groups) & np.outer(values != "", values != "")
    if (asked := rivals.any(axis=1)).sum() < LEAST_COMPARED:
        return ""
    nearest = np.where(rivals, vectors @ vectors.T, -np.inf).argmax(axis=1)
    alike = ((values[:, None] == values) & rivals)[asked].sum(axis=1) / rivals[asked].sum(axis=1)
    return (
        f"For {percent((values[nearest] == values)[asked].mean(), 0)} of the photos, the most similar "
        f"unrelated one{' of the same class' * bool(classed)} is of the same {cue}. "
        f"Chance would give {percent(alike.mean(), 0)}."
    )
