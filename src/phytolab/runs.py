"""The run folder: the one place that knows its files."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from phytolab.data.embeddings import Embeddings
from phytolab.data.splitting.relatives import flattered
from phytolab.data.target import Label, Targets
from phytolab.errors import UserError
from phytolab.output import files
from phytolab.output.wording import counted, percent

FORMAT = 1
_TEXT_COLUMNS = ("path", "label", "predicted", "group", "site", "role", "reason", "verdict", "digest")


@dataclass(frozen=True)
class Run:
    """A view of a run folder. Every read goes to the disk, and a file that is not there reads as None."""

    folder: Path

    @property
    def exists(self) -> bool:
        return (self.folder / "status.json").is_file()

    @property
    def status(self) -> dict[str, Any]:
        status = self._read_mapping("status.json")
        files.require_format(status.get("format"), FORMAT, f"The run {self.folder}")
        return status

    @property
    def done(self) -> bool:
        return self.exists and self.status["state"] == "done"

    @property
    def config(self) -> dict[str, Any]:
        return self._read_mapping("config.yaml")

    @property
    def metrics(self) -> dict[str, Any]:
        metrics = self._read_mapping("metrics.json")
        before_0_4 = "validation" in metrics and "leaked" not in metrics
        return _upgraded(metrics, self._read_table("split.csv")) if before_0_4 else metrics

    @property
    def root(self) -> Path:
        """Where the photos were when the run was made. They may have moved since."""
        return Path(self.status["root"])

    @property
    def split(self) -> pd.DataFrame:
        split = self._read_table("split.csv")
        if split is None:
            raise UserError(f"The run {self.folder} has no split.csv. Copy the whole run folder.")
        return split

    @property
    def photos(self) -> pd.DataFrame:
        """Each photo's path, digest and fold, as far as they are recorded. Before 0.4.0 only the path was."""
        photos = self._read_table("photos.csv")
        return self.split[["path"]].drop_duplicates() if photos is None else photos

    @property
    def predictions(self) -> pd.DataFrame | None:
        return self._read_table("predictions.csv")

    @property
    def validation(self) -> pd.DataFrame | None:
        return self._read_table("validation.csv")

    @property
    def known_answers(self) -> pd.DataFrame | None:
        """Answers of the very model in best.ckpt. Under `fit`, the other tables are those of its folds."""
        return self._read_table("known_answers.csv" if self.status["kind"] == "fit" else "validation.csv")

    @property
    def teacher(self) -> pd.DataFrame | None:
        """Of a `fit`: each fold's training photos, with the answers of members that never saw that fold."""
        return self._read_table("teacher.csv")

    @property
    def history(self) -> pd.DataFrame | None:
        return self._read_table("history.csv")

    @property
    def embeddings(self) -> Embeddings | None:
        """Of every photo in `split`, by the model in best.ckpt. Runs from before 0.4.0 have none."""
        path = self.folder / "embeddings.npz"
        return Embeddings.read(path) if path.is_file() else None

    @property
    def checkpoint(self) -> Path:
        return self.folder / "best.ckpt"

    @property
    def last_checkpoint(self) -> Path:
        return self.folder / "last.ckpt"

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def lock(self) -> Path:
        """Held by the process that is working in this folder."""
        return self.folder / ".lock"

    def update_status(self, **fields: object) -> None:
        status = self.status if self.exists else {"format": FORMAT}
        files.write_json(self.folder / "status.json", status | fields)

    def write_config(self, config: Mapping[str, object]) -> None:
        text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
        files.write_text(self.folder / "config.yaml", text)

    def write_metrics(self, metrics: Mapping[str, object]) -> None:
        files.write_json(self.folder / "metrics.json", metrics)

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        files.write_csv(self.folder / f"{name}.csv", table.columns, table.itertuples(index=False, name=None))

    def write_embeddings(self, embeddings: Embeddings) -> None:
        embeddings.write(self.folder / "embeddings.npz")

    def _read_mapping(self, name: str) -> dict[str, Any]:
        parse = json.loads if name.endswith(".json") else partial(yaml.load, Loader=yaml.CSafeLoader)
        try:
            return dict(parse((self.folder / name).read_text(encoding="utf-8")))
        except (OSError, ValueError, TypeError, yaml.YAMLError) as error:
            raise UserError(f"The run {self.folder} has no readable {name}: {error}") from error

    def _read_table(self, name: str) -> pd.DataFrame | None:
        path = self.folder / name
        if not path.is_file():
            return None
        try:
            text = dict.fromkeys(_text_columns(pd.read_csv(path, nrows=0).columns), files.from_cell)
            return pd.read_csv(path, converters=text, keep_default_na=False, na_values={"fold": [""]})
        except ValueError as error:
            raise UserError(f"The run {self.folder} has no readable {name}: {error}") from error


def _text_columns(header: pd.Index) -> list[str]:
    """A truth is text, and so is a predicted class, even where it looks like a number."""
    truths = [name for name in header if name.startswith("true_")]
    sure = [name.removeprefix("confidence_") for name in header if name.startswith("confidence_")]
    return [*_TEXT_COLUMNS, *truths, *(f"predicted_{name}" for name in sure)]


def holds_out(metrics: Mapping[str, Any]) -> bool:
    """False for a final model."""
    return "accuracy" in metrics or "score" in metrics


def target_facts(targets: Targets) -> dict[str, Any]:
    """The keys of metrics.json that say what was asked, which `targets_of` reads."""
    if not targets.is_one_label:
        return {"targets": {record["name"]: record for record in targets.records()}}
    (label,) = targets.records()
    return {key: label[key] for key in ("classes", "display_names") if label[key]}


def targets_of(metrics: Mapping[str, Any]) -> Targets:
    if "targets" in metrics:
        return Targets.read(metrics["targets"].values())
    return Targets((Label(tuple(metrics["classes"]), "", metrics.get("display_names", {})),))


def reported_scores(metrics: Mapping[str, Any]) -> Mapping[str, Any]:
    """Those on the held-out photos, or for a final model those on the validation photos."""
    return metrics if holds_out(metrics) else metrics["validation"]


def optimism(metrics: Mapping[str, Any]) -> str:
    """Why a run's figures are optimistic, or nothing."""
    if not metrics["optimistic"]:
        return ""
    if metrics["protocol"] == "paper":
        return "Copies of most photos are on both sides of the split, and the best epoch is reported."
    leaked = counted(metrics["leaked"], "scored photo") if metrics["leaked"] else "scored photos"
    text = f"The model learned from a copy or another relative of {leaked}."
    if (clean := metrics.get("without_copies")) and clean["photos"]:  # as 0.3.0 measured it
        without = counted(clean["photos"], "held-out photo")
        text += f" On the {without} without a copy, its accuracy is {percent(clean['accuracy'])}."
    return text


def _upgraded(metrics: dict[str, Any], split: pd.DataFrame | None) -> dict[str, Any]:
    """Earlier releases trained on the relatives of held-out photos without calling the result optimistic."""
    leaked = metrics.get("without_copies", {}).get("copies", 0)
    if split is not None:
        leaked = max(leaked, int(flattered(split["role"], split["group"]).sum()))
    # Given groups took the place of the detected ones in split.csv, so only a finding tells of the bursts.
    bursts = any("same burst or shot" in finding for finding in metrics.get("findings", []))
    facts = {"optimistic": metrics["optimistic"] or leaked > 0 or bursts, "leaked": leaked, "dropped": {}}
    held_out = _over_present_classes(metrics) if holds_out(metrics) else metrics
    return held_out | facts | {"validation": _over_present_classes(metrics["validation"])}


def _over_present_classes(scores: dict[str, Any]) -> dict[str, Any]:
    """Their macro averages also counted a class that had no photo."""
    present = pd.DataFrame([row for row in scores["per_class"].values() if row["support"]], dtype=float)
    means = {f"macro_{name}": mean for name, mean in present.mean().dropna().to_dict().items()}
    return (
        scores
        | {name: means.get(name) for name in scores if name.startswith("macro_")}
        | {
            "balanced_accuracy": means["macro_recall"],
            "baseline_accuracy": float(present["support"].max()) / scores["photos"],
            "classes_present": len(present),
        }
    )


def open_run(folder: str | os.PathLike[str]) -> Run:
    """The finished run in `folder`, or an error that says why there is none."""
    run = Run(Path(folder))
    if not run.exists:
        inside = find_runs([run.folder]) if run.folder.is_dir() else []
        hint = (
            f"Name one of the runs in it, such as {inside[0].folder}." if inside else "It has no status.json."
        )
        raise UserError(f"{folder} is not a run folder. {hint}")
    if not run.done:
        state = run.status["state"]
        raise UserError(f"The run {folder} is not finished ({state}). Give its command again to finish it.")
    return run


def find_runs(folders: Iterable[Path]) -> list[Run]:
    """Every run at or under the folders, finished or not, once each."""
    found: dict[Path, Run] = {}
    for folder in folders:
        if not folder.is_dir():
            raise UserError(f"There is no folder {folder}.")
        for status in sorted(folder.rglob("status.json")):
            if status.with_name("config.yaml").is_file():
                found.setdefault(status.parent.resolve(), Run(status.parent))
    return list(found.values())
