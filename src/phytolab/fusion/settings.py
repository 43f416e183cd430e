"""What the `features`, `fusion` and `classifier` groups of the config may say."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from phytolab.data.transforms import Augmentation
from phytolab.fusion.handcrafted import in_column_order
from phytolab.models.architecture import TunedNetwork
from phytolab.records import Record

T = TypeVar("T")


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


# Values to try on the validation photos. The first is the starting point, and a single one is fixed.
Candidates = Annotated[list[T], BeforeValidator(listed), Field(min_length=1)]


class Colour(Record):
    bins: Annotated[int, Field(ge=2, le=180)]


class Texture(Record):
    angles: Annotated[list[int], Field(min_length=1)]
    distance: Annotated[int, Field(ge=1, le=16)]


class Shape(Record):
    canny: Annotated[list[PositiveInt], Field(min_length=2, max_length=2)]


class Features(Record):
    name: str
    colour: Colour | None = None
    texture: Texture | None = None
    shape: Shape | None = None
    deep: bool = False
    changed: bool = False  # whether the classifier also learns from changed photos

    @property
    def handcrafted(self) -> dict[str, dict[str, Any]]:
        """The options of each handcrafted block in use."""
        return in_column_order(self.model_dump(exclude_none=True))

    @model_validator(mode="after")
    def _require_a_block(self) -> Self:
        if not (self.deep or self.handcrafted):
            raise ValueError("every block is turned off; choose one, as in features=colour")
        return self


class Concat(Record):
    name: Literal["concat"]
    alpha: Candidates[Annotated[float, Field(ge=0, le=1)]]


class Anova(Record):
    name: Literal["anova"]


class Sum(Record):
    name: Literal["sum"]
    width: PositiveInt
    steps: PositiveInt
    batch_size: PositiveInt
    lr: PositiveFloat


class Svm(Record):
    name: Literal["svm"]
    gamma: Candidates[PositiveFloat]
    C: Candidates[PositiveFloat]
    exact_up_to: PositiveInt
    landmarks: PositiveInt


class RidgeSettings(Record):
    name: Literal["ridge"]
    penalty: PositiveFloat | None


class LibraryClassifier(Record):
    """Every other key goes to the library's estimator, which checks it. A list is searched."""

    model_config = ConfigDict(extra="allow")
    name: Literal["random_forest", "decision_tree", "xgboost", "dense"]


class HeadSettings(Record):
    batch_size: Annotated[int, Field(ge=2)]
    lr: PositiveFloat
    weight_decay: Annotated[float, Field(ge=0)]
    smoothing: Annotated[float, Field(ge=0, lt=1)]


class PatchHeadSettings(HeadSettings):
    width: PositiveInt
    dropout: Annotated[float, Field(ge=0, lt=1)]


class TunedHeadSettings(HeadSettings):
    network: TunedNetwork
    head_rate: PositiveFloat
    augment: Augmentation


class BlendSettings(Record):
    class_balance: Annotated[float, Field(ge=0, le=1)]
    patch_head: PatchHeadSettings
    tuned_head: TunedHeadSettings


class FusionSettings(Record):
    features: Features
    fusion: Annotated[Concat | Anova | Sum, Field(discriminator="name")]
    classifier: Annotated[Svm | RidgeSettings | LibraryClassifier, Field(discriminator="name")]
    seed: NonNegativeInt
