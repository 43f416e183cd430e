"""Filters and augmentation: the only module that knows albumentations."""

import os
import random
from collections.abc import Callable
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")  # it would ask a server on import

import albumentations as A
from PIL import Image
from pydantic import Field

from phytolab.data.changes import CHANGES
from phytolab.errors import UserError, cause_of
from phytolab.factories import Factory
from phytolab.records import Record

Picture = NDArray[np.uint8]

HUE_PER_COLOUR = 1 / 8  # yellowing is a symptom, so the hue moves least


@cache
def filters(median: int, clahe_clip: float, clahe_tiles: int) -> Callable[[Picture], Picture]:
    """The median filter, then CLAHE on L of LAB. `apply` draws nothing at random, so threads can share it."""
    blur = A.MedianBlur(blur_limit=(median, median)) if median else None
    clahe = (
        A.CLAHE(clip_limit=(clahe_clip, clahe_clip), tile_grid_size=(clahe_tiles,) * 2)
        if clahe_clip
        else None
    )

    def run(picture: Picture) -> Picture:
        if blur:
            picture = blur.apply(picture, kernel=median)
        if clahe:
            picture = clahe.apply(picture, clip_limit=clahe_clip)
        return picture

    return run


class Augmentation(Record):
    """How far a picture may be changed. Zero turns a change off."""

    flip: bool
    rotation: float = Field(ge=0, le=180)
    zoom_in: float = Field(ge=0, le=3)
    zoom_out: float = Field(ge=0, lt=1)
    brightness: float = Field(ge=0, lt=1)
    colour: float = Field(0, ge=0, lt=1)
    changes: float = Field(0, ge=0, le=1)

    @property
    def turns_over(self) -> bool:
        return self.flip or self.rotation == 180


class Augmenter:
    """Changes a picture in a way that depends on the given seed alone, not on the worker or the order."""

    def __init__(self, source: Augmentation | Factory) -> None:
        made = source() if isinstance(source, Factory) else _steps(source)
        self._source, self._pipeline = source, A.Compose(made) if isinstance(made, list) else made

    def __call__(self, picture: Picture, *seed: int) -> Picture:
        try:
            changed = self._apply(picture, seed)
        except Exception as error:  # the user's code may raise anything
            raise UserError(f"augment fails on a photo. {cause_of(error)}") from error
        if not isinstance(changed, np.ndarray) or changed.dtype != np.uint8 or changed.shape[2:] != (3,):
            raise UserError(
                "augment must give a uint8 array of height × width × RGB. "
                "Leave out Normalize and ToTensorV2: the network does both."
            )
        if changed.shape != picture.shape:  # a crop
            return np.asarray(cv2.resize(changed, picture.shape[1::-1]), np.uint8)
        return changed

    def _apply(self, picture: Picture, seed: tuple[int, ...]) -> object:
        if not isinstance(self._pipeline, A.BasicTransform | A.BaseCompose):
            return self._pipeline(picture)
        self._pipeline.set_random_state(np.random.default_rng(seed), random.Random(hash(seed)))
        return self._pipeline(image=picture)["image"]

    def __reduce__(self) -> tuple[Any, ...]:
        """Made anew in a loader's worker, since a factory pickles even where its pipeline does not."""
        return Augmenter, (self._source,)


class _Change(A.ImageOnlyTransform):
    """One of the changes with which photos arrive."""

    def apply(self, picture: Picture, **_: Any) -> Picture:
        change = self.py_random.choice(list(CHANGES.values()))
        return np.asarray(change(Image.fromarray(picture), self.random_generator))


def _steps(settings: Augmentation) -> list[A.BasicTransform]:
    steps: list[A.BasicTransform] = []
    if settings.flip:
        steps += [A.HorizontalFlip(p=0.5), A.VerticalFlip(p=0.5)]
    if settings.rotation or settings.zoom_in or settings.zoom_out:
        steps.append(
            A.Affine(
                scale=(1 - settings.zoom_out, 1 + settings.zoom_in),
                keep_ratio=True,
                rotate=(-settings.rotation, settings.rotation),
                border_mode=cv2.BORDER_REFLECT_101,
                p=1,
            )
        )
    if settings.brightness:
        limit = (-settings.brightness, settings.brightness)
        steps.append(A.RandomBrightnessContrast(brightness_limit=limit, contrast_limit=limit, p=0.8))
    if colour := settings.colour:
        steps.append(A.ColorJitter(colour, colour, colour, hue=colour * HUE_PER_COLOUR, p=0.9))
    if settings.changes:
        steps.append(_Change(p=settings.changes))
    return steps
