"""From a photo to the pixels that a model sees, alike in training, evaluation and prediction."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phytolab.data.decode import AnyPhoto, Held, Photo, Size, decode, hold, is_one_photo, resize, sides


@dataclass(frozen=True)
class Preprocess:
    """Resize, then the median filter, then CLAHE. Zero turns a filter off."""

    size: Size
    median: int = 0
    clahe_clip: float = 0
    clahe_tiles: int = 0
    colour_profiles: bool = True  # False for a model from before 0.4.0, which learned without them

    def __post_init__(self) -> None:
        """One spelling for each size: a stored pair is a list, and a square is its side."""
        height, width = self.shape
        object.__setattr__(self, "size", height if height == width else (height, width))

    @property
    def shape(self) -> tuple[int, int]:
        return sides(self.size)

    def __call__(self, photos: AnyPhoto | Iterable[AnyPhoto]) -> NDArray[np.uint8]:
        """Of shape (height, width, 3) for one photo, and (photos, height, width, 3) for several."""
        given: Any = photos
        if is_one_photo(photos):
            return self.load(hold(given))
        return np.array([self.load(hold(photo)) for photo in given], np.uint8).reshape(-1, *self.shape, 3)

    def decode(self, photo: Held) -> Photo:
        return decode(photo, self.size, colour_profiles=self.colour_profiles)

    def apply(self, photo: Photo) -> NDArray[np.uint8]:
        pixels = resize(photo.image, self.size)
        if not (self.median or self.clahe_clip):
            return pixels
        # albumentations takes a second to import, which a model without filters should not pay.
        from phytolab.data.transforms import filters

        filtered: NDArray[np.uint8] = filters(self.median, self.clahe_clip, self.clahe_tiles)(pixels)
        return filtered

    def load(self, photo: Held) -> NDArray[np.uint8]:
        return self.apply(self.decode(photo))
