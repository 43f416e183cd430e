"""One W&B run per job: online for a user who has logged in, offline otherwise, and never a prompt."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import WandbLogger

from phytolab.config.keys import REPEAT, means
from phytolab.config.schema import LoggerSettings
from phytolab.data.cache import digest
from phytolab.errors import Pruned
from phytolab.output import terminal
from phytolab.output.commands import shell_word
from phytolab.runs import Run
from phytolab.tracking.scores import final_scores
from phytolab.tracking.tables import result_tables
from phytolab.training.resuming import epochs_done

CONNECT_SECONDS = 20
UPLOAD_SECONDS = 300
_OFFLINE_RUNS = "wandb/offline-run-*"
_PRIVATE: dict[str, Any] = {
    "console": "off",
    "disable_git": True,
    "disable_code": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
}
_unreachable: set[str] = set()  # projects; a sweep waits for the server once and not in every job


@contextmanager
def logging_to_wandb(run: Run, settings: LoggerSettings, sweep: Path | None) -> Iterator[WandbLogger]:
    """Photos, their names, code and the console never go to W&B."""
    status, resumed = run.status, epochs_done(run) > 0
    # A resumed job keeps its id, so that its curves carry on; one that starts afresh does not.
    run_id = (resumed and status.get("wandb_id")) or uuid.uuid4().hex[:12]
    # Kept in the status, so that a dashboard finds the runs of a sweep that has been moved.
    group = (resumed and status.get("wandb_group")) or (sweep and _group_of(sweep))
    run.update_status(wandb_id=run_id, wandb_group=group)
    config = run.config | _coordinates(status)
    session = start(settings, run.folder, id=run_id, group=group, job_type=status["kind"], config=config)
    try:
        session.define_metric("*", step_metric="epoch")
        if resumed and (history := run.history) is not None:
            # An offline run starts empty, and an online one lacks what a kill kept from being sent.
            sent = session.summary.get("epoch", 0)
            for scores in history[history["epoch"] > sent].to_dict("records"):
                session.log(scores)
        yield WandbLogger(experiment=session)
        _log_results(session, run)
        if settings.upload_checkpoint:
            session.log_artifact(run.checkpoint, name=f"model-{session.id}", type="model")
    except Pruned:
        session.summary["pruned"] = True
        session.finish()
        raise
    except BaseException:
        with suppress(Exception):  # a signal also ends W&B's own process, whose error would hide the cause
            session.finish(exit_code=1)
        raise
    session.finish()


def _log_results(session: Any, run: Run) -> None:
    import wandb

    metrics = run.metrics
    session.log({key: wandb.Table([*columns], rows) for key, (columns, rows) in result_tables(run).items()})
    session.summary.update(final_scores(metrics) | {"protocol": metrics["protocol"]})
    if metrics["optimistic"]:  # a tag is seen beside the run's name, where a summary's key is not
        session.tags = (*session.tags, "optimistic")


def start(settings: LoggerSettings, folder: Path, **options: Any) -> Any:
    """Open the W&B run of `folder`, in place of any offline one that is there. The caller finishes it."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("WANDB_SILENT", "true")
    import wandb

    def init(**mode: Any) -> Any:
        return wandb.init(
            project=settings.project,
            entity=settings.entity,
            dir=folder,
            name=folder.name,
            reinit="create_new",
            settings=wandb.Settings(init_timeout=CONNECT_SECONDS, finish_timeout=UPLOAD_SECONDS, **_PRIVATE),
            **mode,
            **options,
        )

    for earlier in folder.glob(_OFFLINE_RUNS):
        shutil.rmtree(earlier)
    asked = os.environ.get("WANDB_MODE", "online")
    if not settings.offline and asked == "online" and settings.project not in _unreachable:
        try:
            if wandb.login(prompt=False, verify=False):
                terminal.say(
                    f"Logging online to the W&B project {settings.project}; WANDB_MODE=offline keeps it here."
                )
                return init(mode="online", resume="allow")
        except wandb.Error as error:
            wandb.teardown()  # or the attempt keeps the run's id in use
            _unreachable.add(settings.project)
            terminal.warn(f"W&B could not be reached, so logging is offline from here on: {error}")
    return init(mode="disabled" if asked == "disabled" else "offline")


def show_sync(folder: Path) -> None:
    """How to send the offline runs at or under `folder`."""
    patterns = [pattern for pattern in (_OFFLINE_RUNS, f"*/{_OFFLINE_RUNS}") if any(folder.glob(pattern))]
    if paths := " ".join(shell_word(folder, f"/{pattern}") for pattern in patterns):
        terminal.say(f"W&B logged offline. To upload: wandb sync {paths}")


def axis_name(key: str) -> str:
    """To W&B a dot means a level of the config."""
    return key.replace(".", "_")


def _coordinates(status: dict[str, Any]) -> dict[str, Any]:
    """The job's place in its sweep: a readable name to group folds by, and a value for each swept key."""
    swept = status["swept"]
    words = [f"{key}={value}" for key, value in swept.items() if not means(key, REPEAT)]
    return {
        "configuration": " ".join([*words, status["configuration"][:6]]),
        "swept": {axis_name(key): _number_or_text(value) for key, value in swept.items()},
    } | ({"trial": status["search"]["trial"]} if "search" in status else {})


def _number_or_text(typed: str) -> float | str:
    with suppress(ValueError):
        if isinstance(value := json.loads(typed), int | float):
            return value
    return typed


def _group_of(sweep: Path) -> str:
    """Two sweeps whose folders have the same name stay apart."""
    return f"{sweep.name}-{digest(str(sweep.resolve()))[:6]}"
