"""A sample of photos in which a rare class has its say."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray


def balanced_sample(labels: ArrayLike, count: int, seed: int = 0) -> NDArray[np.intp]:
    """The places of at most `count` photos, in order. The classes take turns, each until it runs out."""
    shuffled = pd.Series(np.asarray(labels)).sample(frac=1, random_state=seed)
    turns = shuffled.groupby(shuffled).cumcount()
    return np.sort(turns.sort_values(kind="stable").index[:count])
