"""Pictures of what a model sees: the photos along a fused feature's range, and where DSPP looks."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
import pandas as pd
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phytolab.data.index.archives import photo_folder
from phytolab.errors import UserError, did_you_mean
from phytolab.fusion.handcrafted import measure, names
from phytolab.models.checkpoint import Model, load_model
from phytolab.models.dspp import Deform
from phytolab.models.network import Network, infer
from phytolab.reports.charts import STYLE, shortened
from phytolab.runs import Run

MOST_PHOTOS = 200
RUNGS = 6


def feature_ladder(run: Run, features: Sequence[str]) -> Figure:
    """A row for each named feature of a fused run: training photos, from its lowest value to its highest."""
    model = load_model(run.checkpoint)
    photos = run.split.query("role == 'train'").sample(frac=1, random_state=0).head(MOST_PHOTOS)
    pixels = _pixels(run, model, photos)
    values = feature_values(model, pixels)
    for name in features:
        if name not in values:
            raise UserError(f"This run has no feature {name}.{did_you_mean(name, values.columns)}")
    with mpl.rc_context(STYLE):
        figure, grid = _grid(len(features), RUNGS, inches=1.5)
        for name, row in zip(features, grid, strict=True):
            row[0].set_ylabel(name)
            ordered = values[name].drop_duplicates().sort_values().index  # many are zero on most photos
            rungs = np.linspace(0, len(ordered) - 1, RUNGS).round().astype(int)
            for axes, photo in zip(row, ordered[rungs], strict=True):
                label = shortened(photos["label"].iloc[photo], 18)
                _show(axes, pixels[photo], f"{values[name][photo]:.3g}\n{label}")
    return figure


def feature_values(model: Model, pixels: np.ndarray) -> pd.DataFrame:
    """A fused model's features of preprocessed photos, before scaling, in a named column each."""
    fusion = model.description.fusion
    if fusion is None:
        raise UserError("Only a fused run has named features. Make one with `phytolab fuse run=RUN`.")
    blocks = fusion.handcrafted
    values = [measure(pixels, block, options) for block, options in blocks.items()]
    columns = names(blocks, model.description.preprocess.size)
    if fusion.deep:
        values.append(infer(model.network, pixels)[1])
        columns += [f"deep.{number}" for number in range(values[-1].shape[1])]
    return pd.DataFrame(np.hstack(values), columns=columns)


def offset_arrows(run: Run, classes: int = 3) -> Figure:
    """Unseen photos of a few classes, with an arrow to where each level reads each cell, to scale."""
    model = load_model(run.checkpoint)
    photos = run.split.query("role != 'train'").drop_duplicates("label").head(classes)
    pixels = _pixels(run, model, photos)
    offsets = pyramid_offsets(model.network, pixels)
    height, width = offsets.shape[-2:]
    in_cells = -0.5, width - 0.5, height - 0.5, -0.5
    with mpl.rc_context(STYLE):
        figure, grid = _grid(len(photos), len(model.architecture.levels), inches=2.3)
        for row, photo, label, levels in zip(grid, pixels, photos["label"], offsets, strict=True):
            row[0].set_ylabel(shortened(label))
            for axes, cells, (x, y) in zip(row, model.architecture.levels, levels, strict=True):
                _show(axes, photo, f"{cells}×{cells}: up to {np.hypot(x, y).max():.2f} cells", in_cells)
                axes.quiver(x, y, angles="xy", scale_units="xy", scale=1, color="white", width=0.012)
    return figure


def pyramid_offsets(network: Network, pixels: np.ndarray) -> np.ndarray:
    """Of shape (photos, levels, 2, height, width): x to the right and y down, in cells of the feature map."""
    layers = [module.offsets for module in network.modules() if isinstance(module, Deform)]
    if not layers:
        raise UserError("Only a deformable pyramid has offsets. Train model=dspp_efficientnet.")
    found: list[torch.Tensor] = []
    hooks = [layer.register_forward_hook(lambda _, __, output: found.append(output)) for layer in layers]
    try:
        with torch.no_grad():
            network.eval().feature_map(torch.tensor(pixels))
    finally:
        for hook in hooks:
            hook.remove()
    return torch.stack(found, dim=1).numpy()


def _pixels(run: Run, model: Model, photos: pd.DataFrame) -> np.ndarray:
    root = photo_folder(run.root)
    return np.stack([model.description.preprocess.load(root / path) for path in photos["path"]])


def _grid(rows: int, columns: int, inches: float) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(inches * columns, (inches + 0.3) * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def _show(
    axes: Axes, pixels: np.ndarray, title: str, extent: tuple[float, float, float, float] | None = None
) -> None:
    axes.imshow(pixels, extent=extent)
    axes.set(xticks=[], yticks=[], frame_on=False)
    axes.set_title(title, size=8.5)
