"""All there is to a model but its network. Runs, bundles and predictors share it, so it needs no torch."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from phytolab.data.preprocess import Preprocess
from phytolab.data.target import Target, Targets
from phytolab.models.calibration import CALIBRATIONS, Calibration, Columns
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
    calibrations: tuple[Calibration, ...] = ()  # one for each target
    verdicts: Verdicts | None = None
    fusion: Fusion | None = None
    fingerprints: bytes = b""  # of the photos that it learned from

    @property
    def uses_network(self) -> bool:
        return self.fusion is None or self.fusion.deep

    @property
    def temperature(self) -> float | None:
        """Of a model whose only target is one label."""
        return self.calibration_record().get("temperature")

    @property
    def spans(self) -> list[tuple[Target, Calibration, slice]]:
        """Each target with its calibration, and its place among the outputs."""
        both = zip(self.targets.spans, self.calibrations, strict=True)
        return [(target, calibration, span) for (target, span), calibration in both]

    @property
    def columns(self) -> list[str]:
        """Those of `answer`."""
        return list(self.answer(np.zeros((0, self.targets.width)), np.zeros(0)))

    def answer(self, logits: np.ndarray, distances: np.ndarray) -> Columns:
        """Every target's columns, and each photo's verdict."""
        assert self.verdicts
        if logits.shape[1] != self.targets.width:
            raise ValueError(f"The targets have {self.targets.width} outputs, not {logits.shape[1]}.")
        columns: Columns = {}
        for target, calibration, span in self.spans:
            columns |= calibration.columns(target, logits[:, span])
        verdict = {"verdict": self.verdicts.judge(distances, self.confidences(logits))}
        if self.targets.is_one_label:
            return {name: columns[name] for name in ("predicted", "confidence")} | verdict | columns
        return verdict | columns

    def confidences(self, logits: np.ndarray) -> np.ndarray:
        """A column for each target."""
        return np.column_stack([each.confidence(logits[:, span]) for _, each, span in self.spans])

    def calibration_record(self) -> dict[str, Any]:
        """One label alone has a plain `temperature`, which apps and earlier releases read."""
        records = [asdict(each) for each in self.calibrations]
        return records[0] if self.targets.is_one_label and records else {"calibrations": records}

    def header(self) -> dict[str, Any]:
        """The plain values. Each format has its own way to keep the verdicts, graph and fingerprints."""
        features = self.fusion and {"handcrafted": dict(self.fusion.handcrafted), "deep": self.fusion.deep}
        return {
            "targets": self.targets.records(),
            **({"classes": list(self.targets.each[0].classes)} if self.targets.is_one_label else {}),
            "preprocess": asdict(self.preprocess),
            **self.calibration_record(),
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
        targets = (
            Targets.read(header["targets"]) if "targets" in header else Targets.one_label(header["classes"])
        )
        records = (
            [{"temperature": header["temperature"]}] if "temperature" in header else header["calibrations"]
        )
        return cls(
            targets,
            Preprocess(**{"colour_profiles": False, **header["preprocess"]}),
            tuple(CALIBRATIONS[targets.each[place].kind].read(each) for place, each in enumerate(records)),
            Verdicts.from_arrays(verdicts) if verdicts else None,
            fusion,
            fingerprints,
        )
