"""The verbs that make a run."""

from collections.abc import Sequence
from typing import Any

from phytolab.jobs.fit import prepare_fit
from phytolab.jobs.work import Work, prepare_fuse, prepare_train
from phytolab.runs import Run


def prepare(verb: str, config: dict[str, Any], earlier: Sequence[Run] = ()) -> Work:
    """`earlier` are runs that another release finished in the same sweep."""
    return {"fit": prepare_fit, "train": prepare_train, "fuse": prepare_fuse}[verb](config, earlier)
