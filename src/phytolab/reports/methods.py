"""How the figures were made: in plain words, and as a methods paragraph written from the configs."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from phytolab.data.changes import CHANGES
from phytolab.data.decode import sides
from phytolab.data.target import Targets
from phytolab.evaluation.headline import asked, measures_of
from phytolab.evaluation.site_tables import BySite
from phytolab.evaluation.sweeps.comparisons import describe_test
from phytolab.evaluation.sweeps.configurations import Result
from phytolab.evaluation.sweeps.ranking import Ranking
from phytolab.models.names import network_name
from phytolab.models.stages import intact_stages, is_plain_cut, read_stages
from phytolab.output.wording import counted, percent
from phytolab.runs import optimism

Config = dict[str, Any]

MOST_LISTED = 7
PROTOCOLS = {
    "grouped": (
        "Grouped protocol.",
        "Related photos, such as copies, crops and bursts, form a group, and no group is on both sides of "
        "the split. The held-out photos decided nothing: every choice was made on separate validation ones.",
    ),
    "given": (
        "Given split or folds.",
        "The held-out part came with the photos, and is scored as it is. No copy or other relative that "
        "phytolab found was learned from. Every choice was made on validation photos.",
    ),
    "sites": (
        "Sites protocol.",
        "Every photo was answered by a model that had seen no photo of its site, nor a copy on another. "
        "Every choice was made on validation photos of the other sites.",
    ),
    "random": (
        "Random protocol.",
        "Photos were split without regard to copies and bursts, and none was found on both sides. The "
        "held-out photos decided nothing: every choice was made on separate validation ones.",
    ),
}
GIVEN_GROUPS = (
    "Grouped protocol.",
    "The groups came from the label table. None is on both sides of the split, and nor is any copy. The "
    "held-out photos decided nothing: every choice was made on separate validation ones.",
)
NOTHING_HELD_OUT = (
    "There is no held-out score.",
    "A final model holds no photos out. Its validation photos tuned it, so figures on them are optimistic: "
    "quote those of a k-fold run with the same settings.",
)
BOOTSTRAP = "Intervals are 95 % bootstrap intervals over groups of photos."
CORRECTED = "Intervals are 95 % t intervals over the folds, with the Nadeau-Bengio correction."
MONITORS = {"val_loss": "loss", "val_accuracy": "accuracy", "val_macro_f1": "macro F1", "val_score": "score"}
KINDS = {
    "label": "was a choice among classes, calibrated by temperature scaling and scored by balanced accuracy",
    "grade": (
        "was learned as a choice of yes or no at each step between grades, calibrated by Platt scaling, "
        "answered with the median grade and scored by quadratic weighted kappa"
    ),
    "amount": (
        "was learned by regression, given 90 % intervals by split conformal prediction and scored by "
        "Lin's concordance"
    ),
    "tags": (
        "was learned as a choice of yes or no for each tag, calibrated by Platt scaling, answered with a "
        "threshold for each tag and scored by macro F1"
    ),
}
CROSS_ENTROPY = {"_target_": "torch.nn.CrossEntropyLoss"}
PARTS = {
    "torch.nn.CrossEntropyLoss": "cross-entropy",
    "phytolab.training.losses.FocalLoss": "the focal loss",
    "pytorch_lightning.callbacks.EarlyStopping": "early stopping",
    "phytolab.training.callbacks.RecentAverage": "polynomial-decay weight averaging",
}
STEERING = ("gradient_clip", "accumulate", "limit_train", "max_steps", "max_time", "sync_batchnorm")
FEATURES = {"fused": "combined handcrafted and deep"}
FUSIONS = {"concat": "weighted concatenation", "anova": "ANOVA F weights", "sum": "a learned weighted sum"}
CLASSIFIERS = {"svm": "RBF support vector machine", "dense": "dense network", "xgboost": "XGBoost model"}


def describe_protocol(*results: Result) -> tuple[str, str]:
    """A headline and its explanation. Of several folds, the one that leaks most speaks for all."""
    worst = max(results, key=lambda result: (result.metrics["optimistic"], result.metrics["leaked"]))
    metrics = worst.metrics
    if not worst.holds_out:
        return NOTHING_HELD_OUT
    if reason := optimism(metrics):
        several = len({result.split for result in results}) > 1
        which = f"Take fold {metrics['fold']}. " * several
        return "These figures are optimistic.", f"They say little about new plants. {which}{reason}"
    protocol = metrics["protocol"]
    return GIVEN_GROUPS if protocol == "grouped" and metrics.get("groups_given") else PROTOCOLS[protocol]


def describe_run(result: Result) -> str:
    return " ".join([*_sentences([result]), BOOTSTRAP])


def describe_ranking(ranking: Ranking) -> str:
    sentences = _sentences(ranking.results)
    if search := next(filter(None, (result.status.get("search") for result in ranking.results)), None):
        space = _listed((f"{key}={values}" for key, values in search["space"].items()), "and")
        sentences.append(
            f"Optuna's TPE sampler searched {space} on validation scores; only finished trials were ranked."
        )
    if len(ranking.entries) > 1:
        within = f", and the best within {ranking.budget} was picked" if str(ranking.budget) else ""
        by = f"mean validation {ranking.measure_name}"
        sentences.append(f"The {len(ranking.entries)} configurations were ranked by {by}{within}.")
    if ranking.first.holds_out:
        sentences.append(CORRECTED if ranking.fold_count > 1 else BOOTSTRAP)
    if ranking.comparisons:
        sentences.append(describe_test(ranking.comparisons[0].chosen, ranking.measure))
    return " ".join(sentences)


def _sentences(results: Sequence[Result]) -> list[str]:
    """Where the runs differ in a setting, its values are given as alternatives."""
    trained = [result.config for result in results if result.status["kind"] == "train"]
    fused = [result for result in results if result.status["kind"] == "fuse"]
    blends = [result.metrics["fit"] for result in results if result.status["kind"] == "fit"]
    versions, targets = results[0].status["versions"], results[0].targets
    seeds = sorted({result.seed for result in results})
    networks = [result.config["model"] for result in results if result.uses_network]
    return [
        _split(results),
        *_relatives(results),
        f"Photos were resized to {_listed(map(_preparation, results), 'or')}.",
        *([_networks(networks)] if networks else []),
        *([_training(trained, targets)] if trained else []),
        *(_fusion(fused, targets) if fused else []),
        *([_blend(blends)] if blends else []),
        *([] if targets.is_one_label else _targets(targets)),
        f"Runs used seed{'s' * (len(seeds) > 1)} {_listed(map(str, seeds), 'and')}, "
        f"phytolab {versions['phytolab']} and PyTorch {versions['torch']}.",
    ]


def _split(results: Sequence[Result]) -> str:
    first, used = results[0], len({result.split for result in results})
    plan, protocol, photos = first.config["split"], first.metrics["protocol"], first.photos
    if blend := first.metrics.get("fit"):
        used = blend["folds"]
    originals = photos.total() // (1 + plan["copies"] if protocol == "paper" else 1)
    opening = f"The {originals:,} photos {asked(first.targets)}"
    if not first.holds_out:
        return (
            f"{opening} were pooled, and {photos['val']:,} of them served for validation; none was held out."
        )
    folds = f"split into {plan['folds']} stratified folds"
    held = "one part was held out" if used == 1 else f"each of {used} folds was held out in turn"
    if protocol == "paper":
        return (
            f"{opening} each got {counted(plan['copies'], 'augmented copy', 'augmented copies')} and were "
            f"then {folds}; {held} and also served for validation, so the scores are optimistic."
        )
    group = "given group" if first.metrics.get("groups_given") else "group of related photos"
    how = {
        "grouped": f"were {folds} that keep each {group} whole",
        "random": f"were {folds} without regard to related photos",
        "given": "came already split into parts",
        "sites": "were split by site",
    }[protocol]
    if sites := BySite.of(first.metrics):
        held = f"each of {used} sites was held out in turn" if used > 1 else "one site was held out"
        if len(sites.names) > used:
            held = f"{len(sites.names)} sites were dealt whole into {used} folds, each held out in turn"
    if blend:
        return f"{opening} {how}; {held}, and the scores are those of all held-out predictions together."
    share = photos["val"] / (photos["train"] + photos["val"])
    return f"{opening} {how}; {held}. Of the other photos, {percent(share, 0)} served for validation."


def _targets(targets: Targets) -> Iterator[str]:
    for target in targets:
        yield f"The target {target.name} {KINDS[target.kind]}."
    if len(targets.each) > 1:
        yield "The targets shared one model, and its mean score is the plain mean of those figures."
    yield "A photo with no truth for a target was left out of that target alone."


def _relatives(results: Sequence[Result]) -> Iterator[str]:
    if dropped := max(len(result.metrics["dropped"]) for result in results):
        photos = counted(dropped, "photo")
        most = f"up to {photos} a fold" if len({result.split for result in results}) > 1 else photos
        yield f"Copies and other relatives of scored photos were dropped from training ({most})."
    if any(result.metrics["optimistic"] and result.metrics["protocol"] != "paper" for result in results):
        yield "Copies or other relatives of scored photos were learned from, so the scores are optimistic."


def _preparation(result: Result) -> str:
    size, filters = result.metrics.get("fit", result.config["data"])["size"], result.config["preprocess"]
    height, width = sides(size)
    steps = [f"{width}×{height} pixels"]
    if width := filters["median"]:
        steps.append(f"median-filtered ({width}×{width})")
    if clip := filters["clahe_clip"]:
        steps.append(f"equalised by CLAHE (clip limit {clip:g})")
    return _listed(steps, "and")


def _networks(models: Sequence[Config]) -> str:
    tables = {str(model["stages"]) for model in models if model.get("stages")}
    text = f"The network was {_either(models, _network)}."
    if len(tables) > 1:
        return f"{text} {len(tables)} stage tables were tried."
    return f"{text} Its stages (t, c, n, s) were {tables.pop()}." if tables else text


def _network(model: Config) -> str:
    if "_target_" in model:  # only its code knows which weights it started from
        arguments = ", ".join(f"{name}={value}" for name, value in model.items() if not name.startswith("_"))
        return f"built by {network_name(model)}({arguments})"
    members = [_backbone(member, model["pretrained"]) for member in model.get("members", {}).values()]
    text = f"an ensemble of {_listed(members, 'and')}" if members else _backbone(model, model["pretrained"])
    views = model.get("views", 1)
    return f"{text}, averaged over {views} rotations of each photo" if views > 1 else text


def _backbone(model: Config, pretrained: bool) -> str:
    name = network_name(model) + " with RMS pooling" * (model.get("pooling") == "rms")
    if depths := model.get("depths"):
        name += f" pooled at depths {_listed(map(str, depths), 'and')},"
    if not pretrained:
        return f"{name} from random weights"
    count, pointwise = model.get("frozen_stages"), model.get("tuned") == "pointwise"
    if model.get("stages"):
        stages = read_stages(model["stages"])
        count = min(count or 0, intact_stages(stages))
        pointwise &= is_plain_cut(stages, model.get("head_channels"))
    frozen = []
    if count:
        limit = "" if model.get("stages") else "up to "  # how many stages a timm model has is not stored
        frozen.append(f"stem and {limit}{counted(count, 'stage')} frozen")
    if pointwise:
        frozen.append("batch norm and depthwise layers frozen")
    return f"{name} from pretrained weights" + (f" ({'; '.join(frozen)})" if frozen else "")


def _training(configs: Sequence[Config], targets: Targets) -> str:
    def setting(section: str, key: str) -> str:
        return _listed(map(str, sorted(config[section][key] for config in configs)), "or")

    def named(section: str) -> str:
        names = sorted(config[section].get("_target_") or config[section]["name"] for config in configs)
        return _listed(names, "or")

    epochs = setting("trainer", "max_epochs")
    monitors = _either(configs, lambda config: _monitor(config, targets))
    at_most = "up to " * any(map(_added, configs))
    return (
        f"It was trained for {at_most}{epochs} epoch{'s' * (epochs != '1')} with {named('optimizer')} "
        f"(learning rate {setting('optimizer', 'lr')}{_head_rate(configs)}, "
        f"schedule {named('scheduler')}), batches of "
        f"{setting('data', 'batch_size')} and {_either(configs, _augmentation)}. "
        f"The loss was {_losses(configs, targets)}. "
        + f"Training also used {_either(configs, _additions)}. " * any(map(_added, configs))
        + f"The epoch with the best validation {monitors} was kept"
        + f"{', and calibrated by temperature scaling' * targets.is_one_label}."
    )


def _losses(configs: Sequence[Config], targets: Targets) -> str:
    """The configured loss is of classes, which an amount lacks."""
    of_classes = _either(configs, _loss)
    return ", plus ".join(dict.fromkeys(of_classes if each.classes else "squared error" for each in targets))


def _loss(config: Config) -> str:
    loss, smoothing = config.get("loss", CROSS_ENTROPY), config["trainer"]["label_smoothing"]
    if loss["_target_"] not in PARTS and not smoothing and not config["trainer"]["class_balance"]:
        return _part(loss)  # it may smooth and weigh by itself
    smoothed = f"label smoothing {smoothing} and " if smoothing else ""
    return f"{_part(loss)} with {smoothed}{_class_weights(config)}"


def _added(config: Config) -> list[str]:
    """The callbacks, and the arguments for Lightning that change what is learned."""
    callbacks = config.get("callbacks") or {}
    parts = [callbacks] if "_target_" in callbacks else filter(None, callbacks.values())
    passed = [f"{key}={value}" for key, value in config["trainer"].items() if key.startswith(STEERING)]
    return [*map(_part, parts), *passed]


def _additions(config: Config) -> str:
    return _listed(_added(config) or ["nothing more"], "and")


def _part(node: Config) -> str:
    if node["_target_"].startswith("builtins."):  # a list of objects
        return re.sub(r"<(?:\w+\.)*(\w+) object>", r"\1", node.get("_object_", "")).strip("[]")
    name = PARTS.get(node["_target_"], node["_target_"].removeprefix("__main__."))
    plain = [
        f"{key} {value}"
        for key, value in node.items()
        if key[0] != "_" and not isinstance(value, dict | list)
    ]
    return f"{name} ({', '.join(plain)})" if plain else name


def _head_rate(configs: Sequence[Config]) -> str:
    rates = sorted({config["trainer"].get("head_rate", 1) for config in configs})
    return "" if rates == [1] else f", times {_listed(map(str, rates), 'or')} for the last layer"


def _class_weights(config: Config) -> str:
    balance = config["trainer"]["class_balance"]
    return f"class weights of frequency to the power -{balance:g}" if balance else "equal class weights"


def _monitor(config: Config, targets: Targets) -> str:
    return (
        measures_of(targets)[0] if config["protocol"] == "paper" else MONITORS[config["trainer"]["monitor"]]
    )


def _augmentation(config: Config) -> str:
    if "_target_" in config["augment"]:
        return f"augmentation by {_part(config['augment'])}"
    names = (name.partition("_")[0] for name, strength in config["augment"].items() if strength)
    changes = ["degraded image quality" if name == "changes" else name for name in names]
    return f"augmentation by {_listed(changes, 'and')}" if changes else "no augmentation"


def _blend(blends: Sequence[Config]) -> str:
    def value(key: str) -> str:
        return _listed((f"{each[key]:,}" for each in blends), "or")

    return (
        f"The backbones stayed frozen, and also saw {value('changed')} changed copies of the photos "
        f"({_listed(CHANGES, 'or')}). A ridge regression on their pooled features, with its penalty chosen "
        f"by leaving out one group at a time, was blended with small heads trained for {value('steps')} "
        "steps on the transformer's patch tokens, and with a pruned MobileNetV2 whose last stage was "
        "fine-tuned for as many. Each fold's blend weights, calibration and thresholds were "
        "fitted by cross-validation within its own training photos. The final model was made from all photos."
    )


def _fusion(results: Sequence[Result], targets: Targets) -> Iterator[str]:
    def named(among: Sequence[Config], key: str, names: dict[str, str]) -> str:
        return _listed((names.get(each[key], each[key].replace("_", " ")) for each in among), "or")

    fusions = [result.metrics["fusion"] for result in results]
    if deep := [result.config for result in results if result.uses_network]:
        yield f"For the deep features, the network was {_either(deep, _provenance)}."
    weighted = [each for each in fusions if each["fusion"] != "concat" or each["alpha"] is not None]
    yield (
        f"The {named(fusions, 'features', FEATURES)} features were min-max scaled"
        f"{', fused by ' + named(weighted, 'fusion', FUSIONS) if weighted else ''} and given to a classifier "
        f"({named(fusions, 'classifier', CLASSIFIERS)})"
        f"{', calibrated by Platt and temperature scaling' * targets.is_one_label}."
    )
    if picked := [key.rpartition(".")[2] for each in fusions for key in each["picked"]]:
        yield f"The validation photos picked {_listed(picked, 'and')}."
    if any(each.get("kernel") == "nystroem" for each in fusions):
        yield "The kernel was approximated by Nyström's method."


def _provenance(config: Config) -> str:
    return "first trained on the same training photos" if config["run"] else "used without further training"


def _either(configs: Iterable[Config], describe: Callable[[Config], str]) -> str:
    return _listed(map(describe, configs), "or")


def _listed(phrases: Iterable[str], conjunction: str) -> str:
    *others, last = dict.fromkeys(phrases)
    if len(others) >= MOST_LISTED:
        others, last = others[: MOST_LISTED - 1], f"{len(others) - MOST_LISTED + 2} others"
    return f"{', '.join(others)} {conjunction} {last}" if others else last
