"""Which folder of a sweep is a job's: found by its settings and not by its place, so that a grid can grow."""

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from phytolab.config.identity import identity
from phytolab.config.trees import Tree
from phytolab.data.cache import digest
from phytolab.errors import UserError
from phytolab.jobs.earlier_split import by_another_release
from phytolab.jobs.job import configuration_of
from phytolab.runs import Run, find_runs

# A path on Windows ends at 260 characters, of which W&B's files below a job take 130.
NAME_LENGTH = 40 if sys.platform == "win32" else 80


@dataclass(frozen=True)
class SweepFolder:
    """The runs that were there at the start are known by their config.yaml, whichever release hashed them."""

    path: Path
    names: dict[str, str]  # by identity
    configurations: dict[str, str]  # what those runs call each configuration
    inherited: list[Run]  # one for each way in which another release has split the photos

    @classmethod
    def read(cls, path: Path) -> Self:
        names, configurations, inherited = {}, {}, {}
        for run in find_runs([path]) if path.is_dir() else []:
            with suppress(UserError, KeyError):  # the summary lists what cannot be read
                config, status = run.config, run.status
                if run.folder.parent == path and (run.done or identity(config) not in names):
                    names[identity(config)] = run.folder.name
                if run.done and by_another_release(run):
                    inherited[digest([status["fingerprint"], config["protocol"], config["split"]])] = run
                if "fingerprint" in status:
                    configurations[configuration_of(config)] = status["configuration"]
        return cls(path, names, configurations, list(inherited.values()))

    def earlier(self, config: Tree) -> Path | None:
        name = self.names.get(identity(config))
        return self.path / name if name else None

    def place(self, config: Tree, swept: Mapping[str, str]) -> Path:
        mark = identity(config)[:8]
        words = (f"{key.rpartition('.')[2]}-{value}" for key, value in swept.items() if key != "run")
        name = "_".join(re.sub(r"[^A-Za-z0-9.]+", "-", word).strip("-") for word in words)[:NAME_LENGTH]
        new = self.path / f"{name or 'job'}_{mark}"
        return self.earlier(config) or next(self.path.glob(f"*_{mark}"), new)

    def configuration(self, config: Tree) -> str:
        """The name under which the summary pools this job with its other folds and seeds."""
        own = configuration_of(config)
        return self.configurations.get(own, own)


def discard_unstarted(run: Run) -> None:
    """The record of a job that failed before it read a photo, once the job has found another folder."""
    if run.exists and "fingerprint" not in run.status:
        with suppress(OSError):  # whatever else is in the folder stays
            for name in ("status.json", "config.yaml", run.lock.name):
                (run.folder / name).unlink(missing_ok=True)
            run.folder.rmdir()
