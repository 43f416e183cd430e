"""Every key, declared once with what it means. Its default is in conf/.

`python scripts/document_keys.py` writes the tables of docs/configuration.md from this file.
"""

import re
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any


class Meaning(Flag):
    """What a key changes, and how its value is read."""

    PHOTOS = auto()  # which photos there are, and their labels
    SPLIT = auto()  # which of them train, validate and are held out
    PIXELS = auto()  # what a network is shown of a photo
    NETWORK = auto()
    TRAINING = auto()  # only training reads it, so `fuse` refuses it
    FUSION = auto()
    NO_RESULT = auto()  # so it is no part of a run's identity
    REPEAT = auto()  # runs that differ only in it are pooled
    PATH = auto()  # taken as typed, and stored as an absolute path
    TEXT = auto()  # never a number or a list, though with -m commas sweep over it
    NAMES = auto()  # text that may also be a list of names, as `[a,b]`
    MAPPING = auto()  # from names to names, as `{old: new}`, in which null says something


PHOTOS, SPLIT, PIXELS, NETWORK, TRAINING, FUSION, NO_RESULT, REPEAT, PATH, TEXT, NAMES, MAPPING = Meaning
FIXED_BY_RUN = PHOTOS | SPLIT | PIXELS | NETWORK  # under `fuse run=RUN`
LIKE, START_FROM = "split.like", "model.start_from"  # which name an earlier run


@dataclass(frozen=True)
class Key:
    """A key that is not declared, such as an argument for a library, means what its section means."""

    name: str
    meaning: Meaning
    description: str
    # The value that does what phytolab did before it had this key. It never changes, even if the default
    # does: stored runs that lack the key are read with it. Null and empty values are always neutral.
    neutral: Any = None
    formerly: str | None = None  # its name in stored runs


# fmt: off
SHARED = (
    Key("data", PHOTOS,
        "Drawn leaves. `chili`, `pomegranate` and `beans` name [public sets](papers.md#data), and need "
        "`data.root`"),
    Key("data.name", PHOTOS | NO_RESULT | TEXT, "What the run calls the photos; for `data.root`, its name"),
    Key("data.published", PHOTOS | NO_RESULT,
        "Where a public set is to be had, for the error that asks for `data.root`"),
    Key("data.root", PHOTOS | PATH, "The [folder of photos](data.md), or a zip or tar archive of it"),
    Key("data.labels", PHOTOS | PATH,
        "A label table, or several as `[train.csv,test.csv]`. Those among the photos are found without it"),
    Key("data.label_from", PHOTOS,
        "Also `top_folder`, `subfolder`, `both_folders`, `file_name` or `combinations`: see "
        "[other labels](data.md#other-places-for-the-label)", neutral="auto"),
    Key("data.columns", PHOTOS | TEXT,
        "The table's headers, where they cannot be worked out: `.path`, `.group`, `.fold`, `.split` and "
        "those below"),
    Key("data.columns.label", PHOTOS | TEXT | NAMES,
        "One of several classes. Like the next three, it takes a header or a list: see "
        "[targets](data.md#targets)"),
    Key("data.columns.grade", PHOTOS | TEXT | NAMES, "Ordered classes, such as a severity score"),
    Key("data.columns.amount", PHOTOS | TEXT | NAMES, "A measured number"),
    Key("data.columns.tags", PHOTOS | TEXT | NAMES,
        "Any number of conditions: their 0/1 columns, or one column whose cells list them"),
    Key("data.columns.site", PHOTOS | TEXT, "For `protocol=sites`: a header, `photo.day` or `photo.camera`"),
    Key("data.grades", PHOTOS | TEXT | NAMES,
        "Grades that are words, from the lowest: `[none,low,high]`. It also orders class folders"),
    Key("data.classes", PHOTOS | MAPPING,
        "[Renames, merges or leaves out](data.md#renaming-classes) classes, grades and tags: "
        "`\"{old: new, junk: null}\"`"),
    Key("data.display_names", PHOTOS | NO_RESULT | MAPPING,
        "What reports and the page call them: `\"{miner: Leaf miner}\"`"),
    Key("data.size", PIXELS, "What photos are resized to: a side, or `[height,width]`, each 16 to 1,024"),
    Key("preprocess", PIXELS, "Also `median`, `clahe` or `median_clahe`"),
    Key("preprocess.median", PIXELS, "The median filter's width"),
    Key("preprocess.clahe_clip", PIXELS, "CLAHE's limit"),
    Key("preprocess.clahe_tiles", PIXELS, "CLAHE's tiles a side"),
    Key("protocol", SPLIT, "Also `sites`, `random` or `paper`: see [protocols](protocols.md)"),
    Key("fold", SPLIT | REPEAT, "The held-out fold or site, or `none` for the final model"),
    Key("split", SPLIT, "See [protocols](protocols.md)"),
    Key("split.folds", SPLIT, "How many folds the photos are dealt into"),
    Key("split.validation", SPLIT, "The share of the other photos that makes every choice"),
    Key("split.seed", SPLIT, "Decides the split, which `seed` does not touch"),
    Key("split.copies", SPLIT, "Enlarged copies of each photo, under `paper`"),
    Key("split.refold", SPLIT, "Ignore a given split or given folds"),
    Key("split.keep_copies", SPLIT,
        "Learn from the copies and other relatives of scored photos too. The figures are then optimistic",
        neutral=False),
    Key("split.like", SPLIT | PATH,
        "A run or a sweep whose photos [keep their folds](growing.md#keep-the-folds). Only new ones are "
        "dealt"),
    Key("model", NETWORK, "See [models](training.md#models). `custom` is [your own](extending.md#a-network)"),
    Key("model.family", NETWORK, "The builder: `mobilenet`, `timm`, `torchvision` or `ensemble`"),
    Key("model.recipe", NETWORK,
        "For a model's file: the defaults that it brings for `size`, `batch_size`, `epochs`, `head_rate`, "
        "`precision`, and `rates` by optimizer"),
    Key("model.name", NETWORK, "With `timm` and `dspp_efficientnet`, the timm model"),
    Key("model.pretrained", NETWORK, "Start from ImageNet's weights"),
    Key("model.stages", NETWORK, "The [stage table](training.md#stage-tables)"),
    Key("model.head_channels", NETWORK, "The width of the last convolution"),
    Key("model.pyramid", NETWORK, "Also `plain` or `none`", neutral="none"),
    Key("model.levels", NETWORK, "The pyramid's grids"),
    Key("model.pooling", NETWORK, "`own` or `rms`, for MobileNetV2 and timm models", neutral="own"),
    Key("model.depths", NETWORK,
        "Pool a vision transformer after these blocks, or an EfficientNet in these stages"),
    Key("model.views", NETWORK, "How many turns of a photo a prediction averages: 1, 2 or 4", neutral=1),
    Key("model.members", NETWORK,
        "The backbones of `model=ensemble`, by name: `model.members.large.name=resnet18.a1_in1k`"),
    Key("seed", REPEAT, "Initial weights, order of the photos, augmentation"),
    Key("logger", NO_RESULT, "Also `csv`, `tensorboard`, `mlflow` or your own: see [loggers](wandb.md)"),
    Key("logger.project", NO_RESULT | TEXT, "The W&B project, or the MLflow experiment"),
    Key("logger.entity", NO_RESULT | TEXT, "A W&B team, in place of your default one"),
    Key("logger.offline", NO_RESULT, "Keep W&B offline although logged in"),
    Key("logger.upload_checkpoint", NO_RESULT, "Send `best.ckpt` to W&B, as the artifact `model-RUN_ID`"),
    Key("launcher", NO_RESULT, "`joblib` or `slurm`: see [clusters](clusters.md)"),
    Key("experiment", Meaning(0), "A file of `conf/experiment/`, which sets other keys"),
    Key("output_dir", NO_RESULT | PATH, "The run folder, or with `-m` the sweep's"),
)

TRAIN = (
    Key("data.batch_size", TRAINING, "For each device"),
    Key("model.start_from", NETWORK | TRAINING | PATH,
        "A run or a sweep whose model [goes on learning](growing.md#go-on-from-a-model)"),
    Key("model.frozen_stages", NETWORK | TRAINING,
        "How many stages, with the stem, keep their ImageNet weights; not for `alexnet` and `shufflenet`",
        neutral=0),
    Key("model.tuned", NETWORK | TRAINING,
        "`all`, or `pointwise`, which also freezes batch norm and depthwise convolutions", neutral="all"),
    Key("model.dropout", NETWORK | TRAINING, "Before the last layer", neutral=0),
    Key("loss", TRAINING, "Also `focal`, or [your own](extending.md). See [losses](training.md#losses)",
        neutral={"_target_": "torch.nn.CrossEntropyLoss"}),
    Key("loss.gamma", TRAINING, "How much less a photo counts once it is learned; at 0, no less"),
    Key("callbacks", TRAINING,
        "Also `early_stopping`, `weight_averaging`, a list of them, or your own. See "
        "[callbacks](training.md#callbacks)"),
    Key("optimizer", TRAINING,
        "See [optimizers](training.md#optimizers-and-schedulers). `+optimizer.NAME=VALUE` passes any other "
        "argument to torch"),
    Key("optimizer.lr", TRAINING, "The learning rate"),
    Key("optimizer.momentum", TRAINING, "The other optimizers have none"),
    Key("optimizer.weight_decay", TRAINING, "As torch's optimizer defines it"),
    Key("scheduler", TRAINING,
        "`+scheduler.NAME=VALUE` passes any other argument to torch. For `.interval`, `.spans` and "
        "`.decays`, see [extending](extending.md#an-optimizer-or-a-scheduler)"),
    Key("scheduler.pct_start", TRAINING, "The share of the run in which the rate rises"),
    Key("scheduler.power", TRAINING, "The power of the decay"),
    Key("scheduler.gamma", TRAINING, "The factor of each step down"),
    Key("scheduler.factor", TRAINING, "The factor on the rate"),
    Key("augment", TRAINING, "`none` trains on the photos as they are, and `field` also on changed ones"),
    Key("augment.flip", TRAINING, "Both flips"),
    Key("augment.rotation", TRAINING, "The largest turn, in degrees"),
    Key("augment.zoom_in", TRAINING, "The largest gain in scale"),
    Key("augment.zoom_out", TRAINING, "The largest loss of scale"),
    Key("augment.brightness", TRAINING, "The largest change of brightness and contrast"),
    Key("augment.colour", TRAINING,
        "The largest factor of change in brightness, contrast and saturation. The hue moves by up to an "
        "eighth of it, as a share of the colour wheel", neutral=0),
    Key("augment.changes", TRAINING,
        "The chance that a photo is also recompressed, halved, dimmed, tinted, blurred or cropped closer",
        neutral=0),
    Key("enlarge", TRAINING, "The keys of `augment`, for the copies of the `paper` protocol"),
    Key("trainer", TRAINING,
        "`+trainer.NAME=VALUE` passes any other argument to [Lightning](training.md#lightnings-trainer)"),
    Key("trainer.max_epochs", TRAINING, "A number, or `auto`"),
    Key("trainer.auto_epochs", TRAINING,
        "`auto` is `scale` / √photos, counting at most `up_to` photos, from `least` to `most`: 12 epochs for "
        "500 photos, and 4 for 5,000 or more"),
    Key("full_epochs", TRAINING | NO_RESULT, "The length at which a sweep's pick is retrained"),
    Key("trainer.head_rate", TRAINING, "The last layer's multiple of the rate", neutral=1),
    Key("trainer.label_smoothing", TRAINING, "The share of each label that is spread over all classes"),
    Key("trainer.class_balance", TRAINING, "See [unequal classes](training.md#unequal-classes)"),
    Key("trainer.monitor", TRAINING,
        "What picks the epoch: also `val_accuracy` or `val_macro_f1` for one label, and `val_score` for "
        "other targets. `paper` always uses accuracy, or that score"),
    Key("trainer.accelerator", TRAINING, "CUDA, else MPS, else the CPU"),
    Key("trainer.devices", TRAINING, "More train one run with [DDP](clusters.md)"),
    Key("trainer.precision", TRAINING,
        "`auto` is 16 bits on CUDA, and `mixed` also on a CPU with bf16. Also `32-true`, `bf16-mixed`, "
        "`16-mixed`"),
    Key("trainer.workers", TRAINING | NO_RESULT,
        "Loader processes: none on a CPU; up to 8 for each GPU, or 2 on Windows and macOS"),
)

FUSE = (
    Key("run", REPEAT | PATH, "A trained run, or a sweep's folder"),
    Key("features", FUSION, "Also `colour`, `texture`, `shape`, `handcrafted`, `deep` or `depths`"),
    Key("features.colour.bins", FUSION, "For each channel"),
    Key("features.texture.angles", FUSION, "In degrees"),
    Key("features.texture.distance", FUSION, "In pixels"),
    Key("features.shape.canny", FUSION, "The edge detector's thresholds"),
    Key("features.changed", FUSION, "Also learn from [changed photos](robustness.md)", neutral=False),
    Key("fusion", FUSION, "Also `anova` or `sum`"),
    Key("fusion.alpha", FUSION, "The handcrafted features' weight"),
    Key("fusion.width", FUSION, "The projections' width"),
    Key("fusion.steps", FUSION, "For how long the projections train"),
    Key("fusion.batch_size", FUSION, "Their batch"),
    Key("fusion.lr", FUSION, "Their rate"),
    Key("classifier", FUSION,
        "Also `ridge`, `random_forest`, `decision_tree`, `xgboost` or `dense` (the default under "
        "`fusion=sum`). The last four take their library's parameters; `--show-config` prints ours"),
    Key("classifier.C", FUSION, "The SVM's penalty"),
    Key("classifier.gamma", FUSION, "Its kernel's width, in units of 1 / the features' total variance"),
    Key("classifier.exact_up_to", FUSION, "With more training photos, its kernel is approximated"),
    Key("classifier.landmarks", FUSION, "The rank of that approximation"),
    Key("classifier.penalty", FUSION, "The ridge's, for each feature. By default it is worked out"),
)

FIT = (
    Key("budget", FUSION, "In minutes: see [the budget](fit.md#the-budget)"),
    Key("blend.class_balance", FUSION, "As `trainer.class_balance`"),
    Key("blend.patch_head.width", FUSION, "How many things a patch head looks for in each patch"),
    Key("blend.patch_head.batch_size", FUSION, "In photos"),
    Key("blend.patch_head.lr", FUSION, "The peak of AdamW's one cycle"),
    Key("blend.patch_head.weight_decay", FUSION, "As AdamW defines it"),
    Key("blend.patch_head.dropout", FUSION, "Before the last layer"),
    Key("blend.patch_head.smoothing", FUSION, "The share of each label that is spread over all classes"),
    Key("blend.tuned_head.network", FUSION, "A MobileNetV2, by the keys of `model`"),
    Key("blend.tuned_head.augment", FUSION, "How its views are drawn, by the keys of `augment`"),
    Key("blend.tuned_head.batch_size", FUSION, "In photos"),
    Key("blend.tuned_head.lr", FUSION, "The peak of AdamW's one cycle"),
    Key("blend.tuned_head.head_rate", FUSION, "As `trainer.head_rate`"),
    Key("blend.tuned_head.weight_decay", FUSION, "As AdamW defines it"),
    Key("blend.tuned_head.smoothing", FUSION, "As `trainer.label_smoothing`"),
)

SEARCH = (
    Key("search", NO_RESULT, "`optuna` proposes values for the swept keys, in place of their grid"),
    Key("search.trials", NO_RESULT, "How many trials, pruned and failed ones included. Raise it to carry on"),
    Key("search.startup", NO_RESULT,
        "So many trials are drawn at random, and none is pruned until so many are finished"),
    Key("search.prune", NO_RESULT,
        "A trial stops once it is under this quantile of the finished ones; `null` never stops one"),
    Key("search.parallel", NO_RESULT, "Trials at a time: joblib's `n_jobs`, 4 on Slurm, and otherwise 1"),
    Key("search.seed", NO_RESULT, "Decides the proposals"),
)
# fmt: on

# As docs/configuration.md shows them.
TABLES = {"shared": SHARED, "fit": FIT, "train": TRAIN, "fuse": FUSE, "search": SEARCH}
KEYS = {key.name: key for table in TABLES.values() for key in table}


def declared(name: str) -> Key | None:
    """A member of an ensemble takes the keys of a model."""
    return KEYS.get(re.sub(r"^model\.members\.[^.]+\.", "model.", name))


def means(name: str, meaning: Meaning) -> bool:
    """Whether the key has any of these meanings."""
    if key := declared(name):
        return bool(key.meaning & meaning)
    return "." in name and means(name.rpartition(".")[0], meaning)


def only_for_training(name: str) -> bool:
    return means(name, TRAINING) and not means(name, NETWORK)


def keys_that_mean(meaning: Meaning) -> list[str]:
    """The declared keys that have all of these meanings."""
    return [name for name, key in KEYS.items() if meaning in key.meaning]
