"""How `train` trained a network."""

from collections.abc import Iterator, Sequence

from phytolab.data.changes import CHANGES
from phytolab.data.target import Targets
from phytolab.evaluation.headline import measures_of
from phytolab.output.wording import percent
from phytolab.reports.methods.phrases import PARTS, Config, any_of, arguments, either, listed, part

OPTIMIZERS = {"AdamW": "AdamW [@loshchilov2019decoupled]", "Adam": "Adam [@kingma2014adam]"}
ADAM_BETAS = 0.9, 0.999  # PyTorch's, which a config holds only if they were changed
SCHEDULES = {
    "OneCycleLR": "a one-cycle schedule [@smith2018super]",
    "ConstantLR": "a constant schedule",
    "CosineAnnealingLR": "cosine decay",
    "ExponentialLR": "exponential decay",
    "PolynomialLR": "polynomial decay",
    "StepLR": "step decay",
    "ReduceLROnPlateau": "decay on plateaus",
}
MONITORS = {"val_loss": "loss", "val_accuracy": "accuracy", "val_macro_f1": "macro F1", "val_score": "score"}
CROSS_ENTROPY = {"_target_": "torch.nn.CrossEntropyLoss"}
STEERING = ("gradient_clip", "accumulate", "limit_train", "max_steps", "max_time", "sync_batchnorm")


def describe_training(configs: Sequence[Config], targets: Targets) -> Iterator[str]:
    epochs = any_of(config["trainer"]["max_epochs"] for config in configs)
    has_additions = any(map(_added, configs))
    yield (
        f"It was trained for {'up to ' * has_additions}{epochs} epoch{'s' * (epochs != '1')} in batches of "
        f"{any_of(config['data']['batch_size'] for config in configs)} with {_optimizers(configs)}."
    )
    rates = any_of(config["trainer"].get("head_rate", 1) for config in configs)
    head = f", and was {rates} times as high for the last layer" * (rates != "1")
    yield f"The learning rate followed {either(configs, _schedule)}{head}."
    yield f"Training photos got {either(configs, lambda config: augmentation(config['augment']))}."
    of_classes = either(configs, _loss)  # the configured loss is of classes, which an amount lacks
    losses = dict.fromkeys(of_classes if each.classes else "squared error" for each in targets)
    yield f"The loss was {', plus '.join(losses)}."
    if has_additions:
        yield f"Training also used {either(configs, lambda each: listed(_added(each) or ['nothing more']))}."
    monitors = either(configs, lambda config: _monitor(config, targets))
    calibrated = ", and calibrated by temperature scaling [@guo2017calibration]" * targets.is_one_label
    yield f"The epoch with the best validation {monitors} was kept{calibrated}."


def augmentation(settings: Config) -> str:
    if "_target_" in settings:
        return f"augmentation by {part(settings)}"
    strength = {name: settings.get(name, 0) for name in ("brightness", "colour", "changes")}
    least, most = 1 - settings["zoom_out"], 1 + settings["zoom_in"]
    steps = {
        "horizontal and vertical flips": settings["flip"],
        f"rotation by up to {settings['rotation']:g}°": settings["rotation"],
        f"zoom from {least:g} to {most:g}": least != most,
        f"brightness and contrast shifts of up to {strength['brightness']:g}": strength["brightness"],
        f"colour jitter of up to {strength['colour']:g}": strength["colour"],
        f"a {percent(strength['changes'], 0)} chance of a change ({listed(CHANGES, 'or')})": strength[
            "changes"
        ],
    }
    used = [step for step, is_on in steps.items() if is_on]
    return f"random {listed(used)}" if used else "no augmentation"


def class_weights(balance: float) -> str:
    return f"class weights of frequency to the power -{balance:g}" if balance else "equal class weights"


def _name(node: Config) -> str:
    return node.get("_target_") or node["name"]


def _optimizers(configs: Sequence[Config]) -> str:
    """Each with its own arguments."""

    def optimizer(name: str) -> str:
        defaults = {"betas": ADAM_BETAS} if name in OPTIMIZERS else {}
        nodes = [config["optimizer"] for config in configs if _name(config["optimizer"]) == name]
        return OPTIMIZERS.get(name, name) + arguments(
            [node | defaults | node for node in nodes], but=["name"]
        )

    return listed(map(optimizer, sorted({_name(config["optimizer"]) for config in configs})), "or")


def _schedule(config: Config) -> str:
    """It goes without saying that it lasts the run, peaks at the learning rate and leaves momentum alone."""
    node = config["scheduler"]
    unremarkable = {"max_lr": config["optimizer"].get("lr"), "cycle_momentum": False}
    said = {key: value for key, value in node.items() if (key, value) not in unremarkable.items()}
    said |= {
        key: f"{percent(share, 0)} of the run" for key, share in node.get("spans", {}).items() if share != 1
    }
    said |= {key: f"{product:g} over the whole run" for key, product in node.get("decays", {}).items()}
    return SCHEDULES.get(_name(node), _name(node)) + arguments([said], but=["name", "spans", "decays"])


def _loss(config: Config) -> str:
    loss, trainer = config.get("loss", CROSS_ENTROPY), config["trainer"]
    smoothing, balance = trainer["label_smoothing"], trainer["class_balance"]
    if loss["_target_"] not in PARTS and not smoothing and not balance:
        return part(loss)  # it may smooth and weigh by itself
    smoothed = f"label smoothing {smoothing} and " if smoothing else ""
    return f"{part(loss)} with {smoothed}{class_weights(balance)}"


def _added(config: Config) -> list[str]:
    """The callbacks, and the arguments for Lightning that change what is learned."""
    callbacks = config.get("callbacks") or {}
    parts = [callbacks] if "_target_" in callbacks else filter(None, callbacks.values())
    passed = [f"{key}={value}" for key, value in config["trainer"].items() if key.startswith(STEERING)]
    return [*map(part, parts), *passed]


def _monitor(config: Config, targets: Targets) -> str:
    if config["protocol"] == "paper":
        return measures_of(targets)[0]
    return MONITORS[config["trainer"]["monitor"]]
