"""Which splits descend from which, wherever their runs have been moved to."""

from phytolab.data.cache import digest
from phytolab.runs import Run


def lineage(run: Run) -> list[str]:
    """A mark for each split that this run's follows, oldest first, and then one for its own.

    All folds, seeds and models of one split have the same.
    """
    status, config = run.status, run.config
    followed = status.get("lineage") or []
    dealing = [config["split"][key] for key in ("folds", "seed", "refold")]
    return [*followed, digest([status["fingerprint"], config["protocol"], dealing, followed])]
