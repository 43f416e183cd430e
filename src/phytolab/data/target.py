"""What a model is asked about a photo."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Target:
    """A `label` is one of `classes`. `name` is its column in a run's tables."""

    classes: tuple[str, ...]
    name: str = "label"
    kind: Literal["label"] = "label"
