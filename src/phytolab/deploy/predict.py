"""The `predict` verb: a line for each photo, in the terminal or in a table."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from phytolab.data.decode import Unreadable
from phytolab.data.index.archives import ARCHIVE_SUFFIXES, photo_folder
from phytolab.data.index.listing import some
from phytolab.data.index.walk import find_photos
from phytolab.deploy.explain import Predicted, destination_for, explain_all
from phytolab.deploy.predictor import Prediction, Predictor
from phytolab.errors import UserError
from phytolab.models.verdicts import VERDICTS
from phytolab.output import files
from phytolab.output.destinations import require_outside, single_file
from phytolab.output.terminal import say, track, warn


def predict(model: Path, photos: Sequence[Path], out: Path | None = None, explain: bool = False) -> None:
    if out:
        if out.suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise UserError(f"The table is CSV, which any spreadsheet opens. Give --out {out.stem}.csv")
        require_outside(out, photos)
        single_file(out).check()
    archives = {
        photo_folder(place): place for place in photos if place.name.lower().endswith(ARCHIVE_SUFFIXES)
    }
    # As text: 50,000 Path objects would take a quarter as much memory as all the rest.
    paths = [
        str(path) for path in find_photos([*(p for p in photos if p not in archives.values()), *archives])
    ]
    if not paths:
        where = f" in {some([str(place) for place in photos])}" if photos else ""
        raise UserError(
            f"There are no photos to predict{where}. Name the model first, then photos or folders of them."
        )
    predictor = Predictor.load(model)
    destination = destination_for(model, photos, out) if explain else None
    verdicts: Counter[str] = Counter()
    to_explain = []

    def readable(results: Iterable[tuple[Path, Prediction | Unreadable]]) -> Iterator[tuple[str, Prediction]]:
        for path, result in results:
            name = _as_given(path, archives).as_posix().encode(errors="backslashreplace").decode()
            if isinstance(result, Unreadable):
                warn(f"Skipped {name}: {result}.")
            else:
                verdicts[result.verdict] += 1
                if explain:
                    to_explain.append(Predicted(path, name, result))
                yield name, result
        if not verdicts:
            raise UserError("No photo could be read.")

    if out is None:
        for name, result in readable(predictor.predict_many(paths)):
            say(f"{name}: {result.line}")
    else:
        results = readable(track(predictor.predict_many(paths), "Predicting", len(paths)))
        rows = ([name, *prediction.row.values()] for name, prediction in results)
        with single_file(out).writing() as folder:
            files.write_csv(folder / out.name, ["path", *predictor.description.columns], rows)
        counts = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in VERDICTS)
        say(f"Predicted {verdicts.total():,} of {len(paths):,} photos ({counts}): {out}")
    if destination:
        explain_all(model, predictor, to_explain, destination)


def _as_given(path: Path, archives: Mapping[Path, Path]) -> Path:
    """A photo is named by its archive, and not by the folder that this was unpacked in."""
    inside = (
        archive / path.relative_to(folder) for folder, archive in archives.items() if folder in path.parents
    )
    return next(inside, path)
