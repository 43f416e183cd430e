"""The race as a picture: held-out accuracy against wall time, a panel for each set."""

from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from phytolab.reports.charts import PALETTE, STYLE, chart_bytes


@mpl.rc_context(STYLE)
def draw(table: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    colours = dict(zip(table["contender"].unique(), PALETTE, strict=False))
    marks = {}
    panels = figure.subplots(1, table["set"].nunique(), squeeze=False)[0]
    for axes, (name, rows) in zip(panels, table.groupby("set", sort=False), strict=True):
        for contender, curve in rows.groupby("contender", sort=False):
            points = curve["seconds"], curve["accuracy"]
            mark = {"marker": "*", "ms": 13} if len(curve) == 1 else {"marker": "o", "ms": 6, "lw": 1.1}
            (marks[contender],) = axes.plot(*points, color=colours[contender], markevery=[-1], **mark)
        axes.set(title=name, xlabel="Seconds from a cold start", xlim=0)
    panels[0].set_ylabel("Held-out accuracy, %")
    figure.legend(marks.values(), marks, loc="outside lower center", ncols=4)
    path.write_bytes(chart_bytes(panels[0], path.suffix[1:]))
