"""What a model is, as plain data."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from phytolab.factories import Factory
from phytolab.models.stages import Stage, read_stages
from phytolab.records import Record


class Member(Record):
    """A backbone, alone or as one of an ensemble."""

    family: Literal["mobilenet", "timm", "torchvision", "ensemble", "custom"]
    name: str
    frozen_stages: NonNegativeInt = 0
    tuned: Literal["all", "pointwise"] = "all"
    pooling: Literal["own", "rms"] = "own"
    stages: Annotated[tuple[Stage, ...], BeforeValidator(read_stages)] | None = None
    head_channels: PositiveInt | None = None
    pyramid: Literal["none", "plain", "deformable"] = "none"
    levels: tuple[PositiveInt, ...] = ()
    depths: tuple[PositiveInt, ...] = ()

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.family == "mobilenet") != (self.stages is not None):
            raise ValueError("the MobileNetV2 family, and no other, takes model.stages")
        if self.family != "mobilenet" and self.head_channels:
            raise ValueError("only the MobileNetV2 family takes model.head_channels")
        shaped = self.frozen_stages or self.tuned != "all" or self.pooling != "own"
        if self.family not in ("mobilenet", "timm") and shaped:
            raise ValueError(f"{self.name} takes no model.frozen_stages, model.tuned or model.pooling")
        if self.pyramid != "none" and not (self.family == "timm" and self.levels):
            raise ValueError("a pyramid needs a timm backbone and model.levels; use model=dspp_efficientnet")
        if self.depths and (self.family != "timm" or self.pooling != "own" or self.pyramid != "none"):
            raise ValueError("only a timm backbone with no other pooling takes depths")
        return self


class TunedNetwork(Member):
    """`fit` cuts it after its frozen stages, into a stem that all heads share and blocks that each tunes."""

    @model_validator(mode="after")
    def _has_a_stem(self) -> Self:
        if self.family != "mobilenet" or self.frozen_stages > len(self.stages or ()):
            raise ValueError("the tuned network is a MobileNetV2 with at least as many stages as are frozen")
        return self


class BlendParts(Record):
    """What `fit` adds to its frozen backbones."""

    patch_heads: NonNegativeInt = 0
    tuned_heads: PositiveInt = 1  # before they have learned, the pretrained one from which all start
    patch_width: PositiveInt
    tuned: TunedNetwork


class Architecture(Member):
    """Enough to rebuild a network. It is stored in checkpoints, so it names no code."""

    pretrained: bool
    dropout: float = Field(0, ge=0, lt=1)
    views: Literal[1, 2, 4] = 1
    members: dict[str, Member] = Field(default_factory=dict)
    blend: BlendParts | None = None
    factory: Factory | None = Field(None, exclude=True)  # of a `custom` network that is yet to be trained

    @model_validator(mode="after")
    def _flat(self) -> Self:
        nested = any(member.family in ("ensemble", "custom") for member in self.members.values())
        if nested or (self.family == "ensemble") != bool(self.members):
            raise ValueError(
                "an ensemble takes model.members, and none of them is custom or an ensemble itself"
            )
        return self

    @property
    def backbones(self) -> list[Member]:
        return list(self.members.values()) or [self]
