"""All there is to a model but its network. Runs, bundles and predictors share it, so it needs no torch."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

from numpy.typing import ArrayLike

from phytolab.data.preprocess import Preprocess
from phytolab.data.target import Targets
from phytolab.models.verdicts import Verdicts
from phytolab.output.files import require_format

FUSION_FORMAT = 1  # also keys the cached features: raise it when the definition of one changes


@dataclass(frozen=True)
class Fusion:
    """A fitted classifier of features, which takes the place of the network's last layer."""

    handcrafted: Mapping[str, Mapping[str, Any]]  # each block's options
    deep: bool  # whether the network's embedding follows them
    graph: bytes  # ONNX


@dataclass(frozen=True)
class Description:
    """The fields after `preprocess` are filled in once the model has learned."""

    targets: Targets
    preprocess: Preprocess
    temperature: float = 1.0
    verdicts: Verdicts | None = None
    fusion: Fusion | None = None
    fingerprints: bytes = b""  # of the photos that it learned from

    @property
    def classes(self) -> tuple[str, ...]:
        return self.targets.each[0].classes

    @property
    def uses_network(self) -> bool:
        return self.fusion is None or self.fusion.deep

    def header(self) -> dict[str, Any]:
        """The plain values. Each format has its own way to keep the verdicts, graph and fingerprints."""
        features = self.fusion and {"handcrafted": dict(self.fusion.handcrafted), "deep": self.fusion.deep}
        return {
            "targets": self.targets.records(),
            "classes": list(self.classes),
            "preprocess": asdict(self.preprocess),
            "temperature": float(self.temperature),
            "fused": features and {"format": FUSION_FORMAT, "features": features},
        }

    @classmethod
    def read(
        cls, header: Mapping[str, Any], verdicts: Mapping[str, ArrayLike], graph: bytes, fingerprints: bytes
    ) -> Self:
        """From a checkpoint or a bundle of any release. Before 0.4.0 the only target was one label."""
        fusion = None
        if fused := header["fused"]:
            require_format(fused["format"], FUSION_FORMAT, "The fused head")
            fusion = Fusion(fused["features"]["handcrafted"], fused["features"]["deep"], graph)
        return cls(
            Targets.read(header["targets"]) if "targets" in header else Targets.one_label(header["classes"]),
            Preprocess(**{"colour_profiles": False, **header["preprocess"]}),
            header["temperature"],
            Verdicts.from_arrays(verdicts) if verdicts else None,
            fusion,
            fingerprints,
        )
