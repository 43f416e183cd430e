"""From a resolved config to work that is checked and ready, with nothing written yet."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from pytorch_lightning import Callback
from pytorch_lightning.loggers import Logger

from phytolab.config.identity import PHOTO_PATHS, upgraded
from phytolab.config.keys import FIXED_BY_RUN, FUSION, START_FROM, means, only_for_training
from phytolab.config.schema import DataSettings, Settings, TrainSettings, check
from phytolab.config.trees import value_at, with_value, without
from phytolab.data.cache import cached
from phytolab.data.demo import draw_demo
from phytolab.data.index.source import Source
from phytolab.data.photo_set import PhotoSet, load_photos
from phytolab.data.splitting.kept import FOLD
from phytolab.data.splitting.parts import Parts
from phytolab.data.splitting.splits import numbered
from phytolab.errors import Outdated, UserError
from phytolab.fusion.settings import FusionSettings
from phytolab.jobs.earlier_split import split_as_begun
from phytolab.jobs.like import Earlier, like_run
from phytolab.jobs.start_from import Start
from phytolab.models.checkpoint import load_model
from phytolab.runs import Run, open_run
from phytolab.training import hardware
from phytolab.training.losses import idle_settings
from phytolab.training.train import monitor_of, new_model, train

DEMO_PHOTOS_PER_CLASS = 80


@dataclass(frozen=True)
class Work:
    config: dict[str, Any]
    settings: Settings
    parts: Parts
    perform: Callable[[Run, Logger | None, Sequence[Callback]], None]  # the callbacks watch its epochs
    base: dict[str, Any] = field(default_factory=dict)  # the status of the trained run that is fused
    sources: dict[str, Any] = field(default_factory=dict)  # marks of earlier runs, for status.json


def prepare_train(config: dict[str, Any], earlier: Sequence[Run]) -> Work:
    settings = check(TrainSettings, without(config, START_FROM.__eq__))
    like, start = like_run(config), Start.of(config)
    parts = _split(settings, earlier, like, start)
    monitor_of(parts, settings.trainer)  # a monitor that these targets lack is refused before the run begins
    settle = partial(settings.trainer.auto_epochs.settle, photos=len(parts.photos.table))
    trainer = config["trainer"] | {"max_epochs": settle(settings.trainer.max_epochs)}
    # The run's record claims no smoothing and no class weights that the loss did not get.
    trainer |= dict.fromkeys(idle_settings(settings.loss, parts.photos.targets), 0)
    config = config | {"trainer": trainer, "full_epochs": settle(settings.full_epochs)}

    def perform(run: Run, logger: Logger | None, callbacks: Sequence[Callback]) -> None:
        model = new_model(settings.model, parts.photos.targets, settings.preparation, settings.seed)
        if start:
            model = start.taken_by(model, parts)
        train(run, parts, model, settings.recipe, logger, callbacks)

    sources = (start.marks if start else {}) | (like.marks if like else {})
    return Work(config, settings, parts, perform, sources=sources)


def prepare_fuse(config: dict[str, Any], earlier: Sequence[Run]) -> Work:
    from phytolab.fusion.fuse import fuse  # scikit-learn and its ONNX converter, which `train` need not load

    base = open_run(Path(config["run"])) if config["run"] else None
    config = _fuse_config(config, base)
    fusion = check(FusionSettings, {key: config[key] for key in FusionSettings.model_fields})
    idle = ("run", START_FROM) if base else ("run",)
    settings = check(Settings, without(config, lambda key: key in idle or means(key, FUSION)))
    if settings.protocol == "paper":
        raise UserError(
            "The `paper` protocol has no validation part to tune a fusion on. Use grouped or random."
        )
    if not base and (settings.model.pyramid != "none" or not settings.model.pretrained):
        raise UserError(
            "This network has untrained layers. Train it first, then give `phytolab fuse run=RUN`."
        )
    like = None if base else like_run(config)
    parts = _split_of(base, settings) if base else _split(settings, earlier, like)

    def perform(run: Run, *_: object) -> None:
        if base:
            backbone = load_model(base.checkpoint).described(preprocess=settings.preparation)
        else:
            # Without a deep block the network never runs, so nothing is downloaded for it.
            architecture = settings.model.model_copy(update={"pretrained": fusion.features.deep})
            backbone = new_model(architecture, parts.photos.targets, settings.preparation, settings.seed)
        backbone.network.to(hardware.present()[0])
        fuse(run, parts, backbone, fusion)

    if base:
        return Work(config, settings, parts, perform, base.status, {"lineage": base.status.get("lineage")})
    return Work(config, settings, parts, perform, sources=like.marks if like else {})


def _fuse_config(config: dict[str, Any], base: Run | None) -> dict[str, Any]:
    """Without the keys that only training reads, and with the trained run's photos, split and network."""
    if base:
        if base.status["kind"] != "train":
            raise UserError(f"{base.folder} was not made by `phytolab train`. Give a trained run.")
        if config["features"]["name"] == "depths":
            raise UserError("features=depths brings its own backbones. Give data.root= in place of run=.")
        moved = {key: path for key in PHOTO_PATHS if (path := value_at(config, key))}
        config = config | {
            key: value for key, value in upgraded(base.config).items() if means(key, FIXED_BY_RUN)
        }
        for key, path in moved.items():
            config = with_value(config, key, path)
    return without(config, only_for_training)


def _split(
    settings: Settings, earlier: Sequence[Run], like: Earlier | None, start: Start | None = None
) -> Parts:
    plan, photos = settings.plan, _load(settings)
    with with_notes(photos):
        if like:
            photos = like.kept_by(photos, plan)
        elif start and not start.split.mismatch(photos.table, plan):  # its held-out photos can stay so
            photos = start.split.kept_by(photos, plan, required=False)
        if start:
            photos = start.seen_among(photos)
        return Parts(photos, split_as_begun(earlier, photos, plan), numbered(photos.table, plan))


@contextmanager
def with_notes(photos: PhotoSet) -> Iterator[None]:
    """A note on what was left out often explains why the photos cannot be split."""
    try:
        yield
    except UserError as error:
        raise UserError("\n".join([str(error), *photos.notes])) from None


def _split_of(base: Run, settings: Settings) -> Parts:
    """The split is read and not made again, so that no later release can cut it differently."""
    photos = _load(settings)
    if photos.fingerprint != base.status["fingerprint"]:
        raise Outdated(
            f"The photos or labels in {photos.root} are not those that {base.folder} was trained on."
        )
    stored = base.split.reindex(columns=["path", "group", "role", "reason"]).assign(copy=0)
    if "fold" in (known := base.photos):
        stored[FOLD] = stored["path"].map(known.set_index("path")["fold"])
    plan = numbered(photos.table, settings.plan)
    return Parts(photos, pd.merge(photos.table.drop(columns="group"), stored, on="path"), plan)


def _load(settings: Settings) -> PhotoSet:
    return load_photos(source_of(settings), settings.preparation, settings.plan)


def source_of(settings: Settings) -> Source:
    return Source.of(dict(settings.data) | {"root": _root(settings.data)})


def _root(data: DataSettings) -> Path:
    if data.root:
        return data.root
    if data.published:
        raise UserError(
            f"The {data.name} photos are published by {data.published}.\n"
            "Download them, and add data.root=FOLDER."
        )
    if data.labels:
        raise UserError("data.labels needs data.root, the folder that holds the photos.")
    return cached("demo", DEMO_PHOTOS_PER_CLASS, lambda folder: draw_demo(folder, DEMO_PHOTOS_PER_CLASS))
