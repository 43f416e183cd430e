"""Where a job's curves and scores go besides its folder: W&B, TensorBoard, MLflow or a user's logger."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock
from pytorch_lightning.loggers import Logger, MLFlowLogger, TensorBoardLogger

from phytolab.config.schema import LoggerSettings
from phytolab.errors import UserError, cause_of
from phytolab.factories import Factory
from phytolab.output.terminal import warn
from phytolab.runs import Run
from phytolab.tracking.scores import final_scores
from phytolab.tracking.wandb_runs import logging_to_wandb
from phytolab.training.resuming import epochs_done


@contextmanager
def tracking(run: Run, settings: LoggerSettings | Factory, sweep: Path | None) -> Iterator[Logger | None]:
    """Around a job's work, which logs its epochs. The config goes first, and the final scores last."""
    with ExitStack() as stack:
        logger = _without_failing(stack.enter_context, _logging(run, settings, sweep))
        if logger:  # a partial, since DDP pickles the logger
            logger.log_metrics = partial(_without_failing, type(logger).log_metrics, logger)
        yield logger
        _without_failing(stack.close)


def _without_failing(log: Callable[..., Any], /, *arguments: object, **keywords: object) -> Any:
    """The run folder has all that a logger would, so only its wrong settings stop a job."""
    try:
        return log(*arguments, **keywords)
    except UserError:
        raise
    except Exception as error:
        warn(f"The logger failed, and the job goes on. {cause_of(error)}")
        return None


def _logging(
    run: Run, settings: LoggerSettings | Factory, sweep: Path | None
) -> AbstractContextManager[Logger | None]:
    if isinstance(settings, Factory):
        return _logging_to(_own(run, settings), run)
    match settings.name:
        case "wandb":
            return logging_to_wandb(run, settings, sweep)
        case "tensorboard":
            return _logging_to(_tensorboard(run), run)
        case "mlflow":
            return _logging_to(_mlflow(run, settings.project, sweep), run)
        case "csv":
            return nullcontext()


@contextmanager
def _logging_to(logger: Logger, run: Run) -> Iterator[Logger]:
    """Lightning's loggers cannot carry on a record, so a resumed job gives its finished epochs again."""
    status = "failed"
    try:
        logger.log_hyperparams(run.config)
        if epochs_done(run) and (history := run.history) is not None:
            for row in history.to_dict("records"):
                logger.log_metrics(row, step=row["epoch"])
        yield logger
        if isinstance(logger, TensorBoardLogger):  # its table of runs takes settings and scores in one call
            logger.log_hyperparams(run.config, final_scores(run.metrics))
        else:
            logger.log_metrics(final_scores(run.metrics))
        logger.save()
        status = "success"
    finally:
        logger.finalize(status)


def _own(run: Run, factory: Factory) -> Logger:
    logger = factory(save_dir=str(run.folder))
    if not isinstance(logger, Logger):
        raise UserError(f"logger: {factory.name} gives no pytorch_lightning.loggers.Logger.")
    return logger


def _tensorboard(run: Run) -> Logger:
    shutil.rmtree(run.folder / "tensorboard", ignore_errors=True)  # or a resumed job draws its curves twice
    return TensorBoardLogger(run.folder, name="", version="tensorboard", default_hp_metric=False)


def _mlflow(run: Run, experiment: str, sweep: Path | None) -> Logger:
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
    import mlflow

    tags = {"configuration": run.status["configuration"]} | ({"sweep": sweep.name} if sweep else {})
    try:
        # Jobs that start together would each try to make the database and the experiment.
        with FileLock((sweep or run.folder) / ".mlflow.lock"):
            logger = MLFlowLogger(experiment, run.folder.name, mlflow.get_tracking_uri(), tags)
            run.update_status(mlflow_id=logger.run_id)
    except mlflow.MlflowException as error:
        raise UserError(f"MLflow cannot log this run. Check MLFLOW_TRACKING_URI. {error.message}") from error
    return logger
