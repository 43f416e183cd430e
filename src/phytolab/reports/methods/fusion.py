"""What `fit` and `fuse` built on a network's features."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from phytolab.data.changes import CHANGES
from phytolab.data.target import Targets
from phytolab.errors import UserError
from phytolab.evaluation.sweeps.configurations import Result
from phytolab.reports.methods.networks import backbone, describe_stages
from phytolab.reports.methods.phrases import Config, any_of, arguments, either, listed
from phytolab.reports.methods.training import augmentation, class_weights, describe_training
from phytolab.runs import Run

BLOCKS = ("colour", "texture", "shape")
FEATURES = {"fused": "combined handcrafted and deep", "depths": "deep"}
FUSIONS = {"concat": "weighted concatenation", "anova": "ANOVA F weights", "sum": "a learned weighted sum"}
CLASSIFIERS = {
    "svm": "an RBF support vector machine",
    "dense": "a dense network",
    "xgboost": "XGBoost [@chen2016xgboost]",
    "ridge": "a ridge regression",
}


def describe_blend(results: Sequence[Result]) -> Iterator[str]:
    def effort(key: str) -> str:
        return listed((f"{result.metrics['fit'][key]:,}" for result in results), "or")

    def tuned_network(result: Result) -> str:
        return backbone(result.config["blend"]["tuned_head"]["network"], result.config["model"]["pretrained"])

    blends = [result.config["blend"] for result in results]
    patches, tuned = ([blend[name] for blend in blends] for name in ("patch_head", "tuned_head"))
    yield (
        f"It stayed frozen, and also saw {effort('changed')} changed copies of the photos "
        f"({listed(CHANGES, 'or')}). Three members were blended. The first was a ridge regression on its "
        "pooled features, standardised and clipped at 5 standard deviations, with the penalty chosen by "
        "leaving out one group at a time."
    )
    yield (
        "The second put each of the transformer's patch tokens through a linear layer with ReLU, and their "
        f"mean, root mean square and maximum through batch norm and a linear layer{arguments(patches)}."
    )
    yield (
        f"The third was {listed(map(tuned_network, results), 'or')}, fine-tuned"
        f"{arguments(tuned, but=['network', 'augment'])} on photos that got "
        f"{either(tuned, lambda head: augmentation(head['augment']))}."
    )
    yield from describe_stages([head["network"] for head in tuned])
    yield (
        f"The second and third were trained for {effort('steps')} steps with AdamW "
        "[@loshchilov2019decoupled] on PyTorch's default one-cycle schedule [@smith2018super], in which the "
        "momentum cycles between 0.95 and 0.85. "
        f"The members learned with {either(blends, lambda blend: class_weights(blend['class_balance']))}."
    )
    yield (
        "Each fold's blend weights, calibration and thresholds were fitted by cross-validation within its "
        "own training photos, and the second and third members answered with the mean logits of the heads "
        "of those inner folds. The final model was made from all photos."
    )


def describe_fusion(results: Sequence[Result], targets: Targets) -> Iterator[str]:
    fusions = [result.metrics["fusion"] for result in results]
    if deep := [result.config for result in results if result.uses_network]:
        yield f"For the deep features, the network was {either(deep, _provenance)}."
    if trained := [config for result in results if (config := _trained_by(result))]:
        yield from describe_training(trained, targets)
    chosen = [result.config["features"] for result in results]
    if blocks := [
        name + arguments(own) for name in BLOCKS if (own := [f[name] for f in chosen if f.get(name)])
    ]:
        yield f"The handcrafted features were of {listed(blocks)}."
    names = either(fusions, lambda each: FEATURES.get(each["features"], each["features"]))
    weighted = [
        FUSIONS[each["fusion"]] + _fixed(result, "fusion")
        for result, each in zip(results, fusions, strict=True)
        if each["fusion"] != "concat" or each["alpha"] is not None
    ]
    fused = f", fused by {listed(weighted, 'or')}" if weighted else ""
    calibration = "Platt scaling [@platt1999probabilistic] and temperature scaling [@guo2017calibration]"
    yield (
        f"In a scikit-learn pipeline [@pedregosa2011scikit], the {names} features were min-max scaled{fused} "
        f"and given to {listed(map(_classifier, results), 'or')}"
        f"{f', calibrated by {calibration}' * targets.is_one_label}."
    )
    if keys := dict.fromkeys(key for each in fusions for key in each["picked"]):
        yield f"The validation photos picked {listed(_picked(key, results) for key in keys)}."
    if any(key.endswith(".gamma") for key in keys):
        yield "That gamma is in units of one over the features' total variance."
    if ranks := [each["landmarks"] for each in fusions if each.get("kernel") == "nystroem"]:
        yield f"The kernel was approximated by Nyström's method, at rank {any_of(ranks)}."


def _trained_by(result: Result) -> Config | None:
    """The settings of the run whose network it fused, if that run is still where it was."""
    with suppress(UserError):
        if result.uses_network and (folder := result.config["run"]):
            base = Run(Path(folder))
            return base.config if base.status["identity"] == result.status["trained"] else None
    return None


def _classifier(result: Result) -> str:
    name = result.metrics["fusion"]["classifier"]
    return CLASSIFIERS.get(name, f"a {name.replace('_', ' ')}") + _fixed(result, "classifier")


def _fixed(result: Result, section: str) -> str:
    """The settings that no search chose."""
    settings = result.config[section].items()
    fixed = {key: value for key, value in settings if value is not None and not isinstance(value, list)}
    return arguments([fixed], but=["name", "exact_up_to", "landmarks"])


def _picked(key: str, results: Sequence[Result]) -> str:
    values = [own[key] for result in results if key in (own := result.metrics["fusion"]["picked"])]
    return f"{key.rpartition('.')[2]} {any_of(values)}"


def _provenance(config: Config) -> str:
    return "first trained on the same training photos" if config["run"] else "used without further training"
