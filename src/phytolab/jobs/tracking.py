"""One W&B run per job: online for a user who has logged in, offline otherwise, and never a prompt."""

import os
import shlex
import uuid
from pathlib import Path
from typing import Any, Self

from pytorch_lightning.loggers import WandbLogger

from phytolab import terminal
from phytolab.data.cache import digest
from phytolab.jobs.settings import LoggerSettings
from phytolab.runs import Run

CONNECT_SECONDS = 20


class Tracker:
    """Does nothing under `logger=csv`. Photos, their names, code and the console never go to W&B."""

    def __init__(self, run: Run, settings: LoggerSettings, sweep: Path | None) -> None:
        self.run, self.settings, self.sweep = run, settings, sweep
        self.logger: WandbLogger | None = None

    def __enter__(self) -> Self:
        if self.settings.name == "wandb":
            status = self.run.status
            # A resumed job keeps its id, so that its curves carry on; one that starts afresh does not.
            resumed = self.run.last_checkpoint.exists() and status.get("wandb_id")
            self.run.update_status(wandb_id=(run_id := resumed or uuid.uuid4().hex[:12]))
            config = self.run.config | {"configuration": status["configuration"]}
            session = start(
                self.settings, self.run.folder, self.sweep, status["kind"], id=run_id, config=config
            )
            session.define_metric("*", step_metric="epoch")
            self.logger = WandbLogger(experiment=session)
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if self.logger:
            self.logger.experiment.finish(exit_code=int(kind is not None))

    def log_results(self) -> None:
        if not self.logger:
            return
        import wandb

        session, metrics = self.logger.experiment, self.run.metrics
        scores, classes = metrics if "accuracy" in metrics else metrics["validation"], metrics["classes"]
        part = "held_out" if scores is metrics else "validation"
        per_class = [{"class": name, **figures} for name, figures in scores["per_class"].items()]
        confusion = [[name, *row] for name, row in zip(classes, scores["confusion"], strict=True)]
        session.log(
            {
                f"{part}/per_class": wandb.Table(
                    list(per_class[0]), [list(row.values()) for row in per_class]
                ),
                f"{part}/confusion": wandb.Table(["label", *(f"as {name}" for name in classes)], confusion),
            }
        )
        summary = _numbers(metrics["validation"], "validation/") | _numbers(metrics["timings"])
        summary |= {key: metrics[key] for key in ("parameters", "multiply_adds", "protocol", "optimistic")}
        if scores is metrics:
            summary |= _numbers({key: metrics[key] for key in metrics["validation"]}, "held_out/")
        session.summary.update(summary)
        if self.settings.upload_checkpoint:
            session.log_artifact(self.run.checkpoint, name=f"model-{session.id}", type="model")


def start(settings: LoggerSettings, folder: Path, sweep: Path | None, kind: str, **options: Any) -> Any:
    """Open a W&B run whose files lie in `folder`. The caller finishes it."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("WANDB_SILENT", "true")
    import wandb

    def init(**mode: Any) -> Any:
        private = wandb.Settings(
            console="off",
            disable_git=True,
            disable_code=True,
            x_disable_meta=True,
            x_disable_stats=True,
            x_save_requirements=False,
            init_timeout=CONNECT_SECONDS,
        )
        return wandb.init(
            project=settings.project,
            entity=settings.entity,
            dir=folder,
            name=folder.name,
            group=group_of(sweep) if sweep else None,
            job_type=kind,
            reinit="create_new",
            settings=private,
            **mode,
            **options,
        )

    asked = os.environ.get("WANDB_MODE", "online")
    if not settings.offline and asked == "online":
        try:
            if wandb.login(prompt=False, verify=False):
                terminal.say(
                    f"Logging online to the W&B project {settings.project}; logger.offline=true keeps it here."
                )
                return init(mode="online", resume="allow")
        except wandb.Error as error:
            terminal.warn(f"W&B could not be reached, so this run is logged offline: {error}")
    return init(mode="disabled" if asked == "disabled" else "offline")


def group_of(sweep: Path) -> str:
    """Two sweeps whose folders have the same name stay apart."""
    return f"{sweep.name}-{digest(str(sweep.resolve()))[:6]}"


def show_sync(folder: Path) -> None:
    """How to send the offline runs at or under `folder`."""
    for pattern in ("wandb/offline-run-*", "*/wandb/offline-run-*"):
        if any(folder.glob(pattern)):
            terminal.say(f"W&B logged offline. To upload: wandb sync {shlex.quote(str(folder))}/{pattern}")


def _numbers(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    return {prefix + key: value for key, value in values.items() if isinstance(value, int | float)}
