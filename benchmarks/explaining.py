"""Whether heat maps lie on what a model answers by, and what a run pays for its curve and its map.

python benchmarks/explaining.py maps RUN [--count N]
python benchmarks/explaining.py costs PHOTOS...
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
from PIL import Image
from sklearn.manifold import TSNE

from phytolab.data.sampling import balanced_sample
from phytolab.data.splitting.folds import Cut
from phytolab.data.target import Targets
from phytolab.deploy.heat import heat_maps
from phytolab.deploy.predictor import Predictor
from phytolab.evaluation.layout import MOST_PHOTOS, laid_out
from phytolab.fusion.blend.learning_curve import MOST_FEATURES, learning_curve
from phytolab.runs import open_run

COVERED = 0.2
app = cyclopts.App()


@app.command
def maps(run: Path, count: int = 30) -> None:
    """For one label: paint over the brightest fifth of each map, and over that shape turned three ways."""
    opened, predictor = open_run(run), Predictor.load(run)
    paths = opened.split["path"].iloc[balanced_sample(opened.split["label"], count)]
    left = []
    for pixels in predictor.preprocess(opened.root / path for path in paths):
        (answer,) = predictor.predict_pixels(pixels)
        chosen = predictor.targets.each[0].truth([answer.label])
        (heat,) = heat_maps(predictor, pixels, chosen - chosen.mean())
        heat = np.asarray(Image.fromarray(heat.astype(np.float32)).resize(pixels.shape[1::-1]))
        bright = heat > np.quantile(heat, 1 - COVERED)
        masks = np.stack([np.zeros_like(bright), bright, bright[::-1], bright[:, ::-1], bright[::-1, ::-1]])
        painted = np.where(masks[..., None], pixels.mean(axis=(0, 1)).astype(np.uint8), pixels)
        left.append([each.probabilities[answer.label] for each in predictor.predict_pixels(painted)])
    whole, on_map, *mirrored = np.array(left).T
    elsewhere = np.mean(mirrored, axis=0)
    print(
        f"The answer's mean probability on {len(left)} photos: {whole.mean():.2f} whole, {on_map.mean():.2f} "
        f"with the map painted over, {elsewhere.mean():.2f} with its mirror images. "
        f"The map takes more away on {(on_map < elsewhere).sum()}."
    )


@app.command
def costs(*photos: int) -> None:
    """In seconds of CPU time, for sets of these sizes. The features are drawn, which changes no cost."""
    targets, random = Targets.one_label("abcde"), np.random.default_rng(0)
    for count in photos:
        rows = np.arange(count)
        table = pd.DataFrame({"path": rows.astype(str), "label": random.choice(list("abcde"), count)})
        features = random.normal(size=(count, MOST_FEATURES)).astype(np.float32)
        features[:, :5] += 8 * targets.truth(table)
        folds = [Cut(rows % 5 != fold, rows % 5 == fold) for fold in range(5)]
        steps = {
            "curve": partial(learning_curve, features, table.assign(group=rows), folds, targets, 0.5, 0),
            "layout": partial(laid_out, features),
            "scikit-learn's layout": partial(TSNE(metric="cosine").fit, features[:MOST_PHOTOS]),
        }
        print(f"{count} photos:", ", ".join(f"{name} {_seconds(step):.1f}" for name, step in steps.items()))


def _seconds(step: Callable[[], object]) -> float:
    start = time.process_time()
    step()
    return time.process_time() - start


if __name__ == "__main__":
    app()
