"""`predict --explain`: each photo's heat maps and its nearest training photos, as pictures and a page."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageOps

from phytolab.data.decode import decode
from phytolab.data.target import Label, Tags, Targets
from phytolab.deploy.bundle import is_bundle
from phytolab.deploy.explain_page import Explained, Picture, explain_page
from phytolab.deploy.heat import heat_maps, overlaid
from phytolab.deploy.predictor import Prediction, Predictor
from phytolab.errors import UserError
from phytolab.output import files
from phytolab.output.checksums import CHECKSUMS
from phytolab.output.destinations import Destination, require_outside
from phytolab.output.terminal import say, track, warn
from phytolab.output.wording import counted, number

if TYPE_CHECKING:  # these need pandas, which a bundle does without
    from phytolab.deploy.neighbours import TrainingPhotos
    from phytolab.runs import Run

PAGE, TABLE = "index.html", "neighbours.csv"
FOLDER = "explained"
SIDE = 448
JPEG_QUALITY = 88


@dataclass(frozen=True)
class Predicted:
    path: Path
    name: str  # as the user knows it
    prediction: Prediction


def destination_for(model: Path, photos: Sequence[Path], out: Path | None) -> Destination:
    """Beside the table. Without one in the current folder, or beside the model if the photos are there."""
    run, here = _run_of(model), Path.cwd()
    folders = [*photos, *([run.root] if run else [])]
    if out:
        folder = out.with_name(f"{out.stem}-{FOLDER}")
    elif any(
        here.is_relative_to(place) or (here == place.parent and place.is_file())
        for place in map(Path.resolve, folders)
    ):
        folder = (run.folder if run else model).resolve().parent / FOLDER
    else:
        folder = Path(FOLDER)
    try:
        require_outside(folder, folders)
    except UserError:
        raise UserError(
            f"The pictures would go to {folder}, among the photos. Give --out a table outside their folder, "
            "and the pictures go beside it."
        ) from None
    destination = Destination(folder, [PAGE, TABLE, "*.jpg"], CHECKSUMS)
    destination.check()
    return destination


def explain_all(
    model: Path, predictor: Predictor, photos: Sequence[Predicted], destination: Destination
) -> None:
    training, note = _training_photos(model, predictor)
    with destination.writing() as folder:
        album, digits = _Album(folder, predictor, training), len(str(len(photos)))
        numbered = enumerate(track(photos, "Explaining"), 1)
        explained = [album.add(photo, f"{place:0{digits}}") for place, photo in numbered]
        if training:
            files.write_csv(folder / TABLE, ["path", "neighbour", "label", "similarity"], album.rows)
            if not all(each.file for photo in explained for each in photo.neighbours):
                note = f"Training photos in {training.run.root} that have moved or changed are only named."
        files.write_text(folder / PAGE, explain_page(model.resolve().name, explained, note))
    if note:
        warn(note)
    say(f"Explained {counted(len(photos), 'photo')}: {destination.folder / PAGE}")


@dataclass
class _Album:
    """Writes the pictures. A training photo is written once, however many it is near to."""

    folder: Path
    predictor: Predictor
    training: "TrainingPhotos | None"
    rows: list[tuple[str, str, str, float]] = field(default_factory=list)
    _written: dict[str, str] = field(default_factory=dict)

    def add(self, photo: Predicted, place: str) -> Explained:
        preprocess, stem = self.predictor.preprocess, f"{place}_{_plain(photo.path.stem)}"
        shown, pulls = _shown(photo.path), dict(_pulls(self.predictor.targets, photo.prediction))
        maps = heat_maps(self.predictor, preprocess.load(photo.path), np.array(list(pulls.values())))
        pictures = [Picture(self._save(shown, stem), "The photo")]
        for count, (caption, heat) in enumerate(zip(pulls, maps, strict=True), 1):
            name = f"{stem}_heat" + f"_{count}" * (len(maps) > 1)
            pictures.append(Picture(self._save(overlaid(shown, heat), name), caption))
        return Explained(photo.name, photo.prediction.line, pictures, list(self._neighbours(photo)))

    def _neighbours(self, photo: Predicted) -> Iterator[Picture]:
        if not self.training:
            return
        for each in self.training.nearest(photo.prediction.embedding):
            if each.file and each.path not in self._written:
                name = f"training_{len(self._written) + 1}_{_plain(each.file.stem)}"
                self._written[each.path] = self._save(_shown(each.file), name)
            self.rows.append((photo.name, each.path, each.label, round(each.similarity, 4)))
            detail = f"similarity {number(each.similarity, 2)}, {each.path}"
            yield Picture(self._written.get(each.path), each.caption, detail)

    def _save(self, pixels: np.ndarray, stem: str) -> str:
        Image.fromarray(pixels).save(self.folder / f"{stem}.jpg", quality=JPEG_QUALITY)
        return f"{stem}.jpg"


def _pulls(targets: Targets, prediction: Prediction) -> Iterator[tuple[str, np.ndarray]]:
    """A caption for each map, and its weights on the outputs. Less disease has no place to point at."""
    for (target, span), answer in zip(targets.spans, prediction.answers.values(), strict=True):
        named = f"{target.name}: " * bool(target.name)
        own = {f"For more {target.name}": np.ones(target.width)}
        if isinstance(target, Label):
            chosen = target.truth([str(answer.value)])[0]
            own = {f"For {named}{answer.text}": chosen - chosen.mean()}
        elif isinstance(target, Tags):
            assert isinstance(answer.value, tuple)
            own = {f"For {target.shown(tag)}": target.truth([tag])[0] for tag in answer.value}
            own = own or {"For any tag, though none was found": np.ones(target.width)}
        for caption, weights in own.items():
            yield caption, np.pad(weights, (span.start, targets.width - span.stop))


def _run_of(model: Path) -> "Run | None":
    """The run that the model is, or whose best.ckpt it is."""
    if is_bundle(model):
        return None
    from phytolab.runs import Run

    run = Run(model if model.is_dir() else model.parent)
    return run if run.done and model in (run.folder, run.checkpoint) else None


def _training_photos(model: Path, predictor: Predictor) -> tuple["TrainingPhotos | None", str]:
    """Or a sentence on why there are none."""
    if not (run := _run_of(model)):
        kind = "bundle" if is_bundle(model) else "checkpoint"
        return (
            None,
            f"A {kind} holds no training photos. To see the nearest ones, name its run folder instead.",
        )
    from phytolab.deploy.neighbours import TrainingPhotos

    try:
        return TrainingPhotos.of(run, predictor), ""
    except UserError as error:
        return None, f"The nearest training photos cannot be found. {error}"


def _shown(path: Path) -> np.ndarray:
    return np.asarray(ImageOps.contain(decode(path, SIDE).image, (SIDE, SIDE)))


def _plain(name: str) -> str:
    """As any file system and any address take it. The number before it keeps two such names apart."""
    return re.sub(r"[^\w-]", "_", name)[:40]
