"""One job's life: claim its folder, then skip, resume or run it, and record how it ended."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from phytolab.audits.findings import serious_findings
from phytolab.config.identity import PHOTO_PATHS, configuration, identity
from phytolab.data.cache import digest
from phytolab.deploy.provenance import photo_marks
from phytolab.errors import Outdated, Pruned, UserError, cause_of
from phytolab.jobs import display
from phytolab.jobs.search.pruning import Pruning
from phytolab.jobs.work import Work
from phytolab.output.destinations import require_outside
from phytolab.output.scratch import clear_leftovers
from phytolab.runs import Run
from phytolab.tracking.loggers import tracking

_LIBRARIES = (
    "phytolab",
    "torch",
    "pytorch-lightning",
    "timm",
    "albumentations",
    "scikit-learn",
    "numpy",
    "pillow",
)


@dataclass(frozen=True)
class Job:
    kind: str
    config: dict[str, Any]
    overrides: list[str]
    swept: dict[str, Any] = field(default_factory=dict)
    sweep: Path | None = None
    status: dict[str, Any] = field(default_factory=dict)  # what its sweep adds to status.json
    pruning: Pruning = field(default_factory=Pruning)

    @property
    def run(self) -> Run:
        return Run(Path(self.config["output_dir"]))


def execute(job: Job, work: Work) -> bool:
    """Leave a finished run in the job's folder, or raise. False if it was there already."""
    run, photos = job.run, work.parts.photos
    require_outside(run.folder, [photos.root], "output_dir")
    with _claim(run):
        if _has_results(run):
            _require_same(run, work)
        if run.done:
            return False
        findings = serious_findings(photos)
        _begin(job, work.config, state="running", error=None, **_about(job, work))
        try:
            run.write_table("photos", work.parts.register)
            job.pruning.enforce(run)
            display.show_start(work, findings, resuming=run.last_checkpoint.exists())
            with tracking(run, work.settings.logger, job.sweep) as logger:
                work.perform(run, logger, job.pruning.callbacks(run))
                run.write_metrics(run.metrics | {"findings": findings})
            run.update_status(state="done")
        except BaseException as error:
            # Asked anew, since an error from a process of DDP arrives without its class.
            if isinstance(error, UserError) and (reason := job.pruning.reason(run)):
                run.update_status(state="pruned", error=reason)
                raise Pruned(reason) from None
            with suppress(OSError):  # on a full disk it stays `running`, which a restart treats alike
                run.update_status(state="failed", error=cause_of(error))
            raise
    return True


def record_failure(job: Job, error: Exception) -> None:
    """Of a job that could not be prepared."""
    with _claim(job.run):
        if not _has_results(job.run):
            _begin(job, job.config, state="failed", error=cause_of(error))


def configuration_of(config: dict[str, Any]) -> str:
    """Fusions of one configuration's folds belong together, though each names another trained run."""
    if not config.get("run"):
        return configuration(config)
    return digest([configuration(config), Run(Path(config["run"])).status["configuration"]])


@contextmanager
def _claim(run: Run) -> Iterator[None]:
    """The operating system frees the lock however the process ends."""
    run.folder.mkdir(parents=True, exist_ok=True)
    if not run.exists and any(run.folder.glob("[!.]*")):
        raise UserError(f"{run.folder} holds other files. Give a new or an empty folder as output_dir.")
    try:
        lock = FileLock(run.lock).acquire(blocking=False)
    except Timeout:
        raise UserError(f"Another process is working in {run.folder}. Wait for it, or stop it.") from None
    with lock:
        clear_leftovers(run.folder)
        yield


def _has_results(run: Run) -> bool:
    return run.done or run.last_checkpoint.exists() or run.checkpoint.exists()


def _require_same(run: Run, work: Work) -> None:
    # The photos first: their number also settles the epochs.
    if run.status["fingerprint"] != work.parts.photos.fingerprint:
        raise Outdated(
            f"The photos have changed since the run {run.folder}, which is kept. Give a new output_dir."
        )
    if identity(run.config, *PHOTO_PATHS) != identity(work.config, *PHOTO_PATHS):
        raise UserError(
            f"{run.folder} holds a run with other settings, which is kept. Give a new output_dir."
        )
    if (trained := run.status.get("trained")) and trained != work.base["identity"]:
        raise Outdated(
            f"{work.config['run']} has been trained anew since {run.folder} fused it. Give a new output_dir."
        )
    if any(run.status.get(name) != mark for name, mark in work.sources.items()):
        raise Outdated(
            f"The earlier run that {run.folder} follows has been made anew since. Give a new output_dir."
        )
    if not run.done and run.status["roles"] != _roles(work):
        raise UserError(f"The split has changed since the run {run.folder} began. Give a new output_dir.")


def _begin(job: Job, config: dict[str, Any], **status: object) -> None:
    about = {"kind": job.kind, "overrides": job.overrides, "swept": job.swept, "commit": _commit()}
    about |= {"identity": identity(config), "configuration": configuration(config)}
    job.run.update_status(**about | status, versions={name: version(name) for name in _LIBRARIES})
    job.run.write_config(config)


def _about(job: Job, work: Work) -> dict[str, Any]:
    photos = work.parts.photos
    root = work.settings.data.root or photos.root  # an archive, and not its place in the cache
    about: dict[str, Any] = {"root": str(root.resolve()), "fingerprint": photos.fingerprint}
    about["trained"] = work.base.get("identity")
    about["configuration"] = configuration_of(work.config)
    if work.base:
        about["swept"] = work.base["swept"] | {key: value for key, value in job.swept.items() if key != "run"}
    return about | photo_marks(work.parts) | {"roles": _roles(work)} | work.sources | job.status


def _roles(work: Work) -> str:
    return digest(list(work.parts.table["role"]))


@cache
def _commit() -> str | None:
    """The checkout's commit. An installed wheel has none, whatever repository its environment lies in."""
    checkout = Path(__file__).parents[3]
    with suppress(OSError, subprocess.CalledProcessError):
        if (checkout / ".git").exists():
            command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.run(
                command, cwd=checkout, capture_output=True, text=True, check=True
            ).stdout.strip()
    return None
