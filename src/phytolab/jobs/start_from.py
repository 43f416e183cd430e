"""`model.start_from`: an earlier run's weights, and the photos that can no longer score them."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from phytolab.config.earlier import run_to_start_from
from phytolab.config.keys import START_FROM
from phytolab.config.trees import Tree, value_at
from phytolab.data.grouping.recognition import Recogniser
from phytolab.data.known import earlier_paths, with_digests
from phytolab.data.photo_set import PhotoSet
from phytolab.data.splitting.kept import LEARNED, SEEN, VALIDATES
from phytolab.data.splitting.parts import Parts
from phytolab.data.splitting.relatives import flattered, relatives_of
from phytolab.data.splitting.splits import DROPPED
from phytolab.data.survey import content_digest
from phytolab.deploy.provenance import locate_photos
from phytolab.deploy.seen import late_fingerprints
from phytolab.errors import UserError
from phytolab.jobs.like import Earlier
from phytolab.models.checkpoint import Model, load_model
from phytolab.models.continuation import take_weights
from phytolab.models.objectives import Units
from phytolab.output.checksums import checksum
from phytolab.output.terminal import track
from phytolab.output.wording import counted
from phytolab.parallel import in_threads
from phytolab.runs import Run


@dataclass(frozen=True)
class Start:
    """A finished run, and what its model knows of photos, through all the models before it too."""

    run: Run
    fingerprints: bytes
    photos: pd.DataFrame  # the path and digest of the run's own

    @classmethod
    def of(cls, config: Tree) -> Self | None:
        if not value_at(config, START_FROM):
            return None
        run = run_to_start_from(config)
        fingerprints, photos = load_model(run.checkpoint).description.fingerprints, run.photos
        if not fingerprints:
            root = _photos_of_old_run(run, config["data"]["root"])
            fingerprints = late_fingerprints(run, root)
            photos = photos.assign(digest=[content_digest(root / path) for path in photos["path"]])
        return cls(run, fingerprints, photos)

    @cached_property
    def split(self) -> Earlier:
        return Earlier(self.run.folder, (self.run,))

    @property
    def marks(self) -> dict[str, Any]:
        return self.split.marks | {"started_from": checksum(self.run.checkpoint)}

    def seen_among(self, photos: PhotoSet) -> PhotoSet:
        """What only validated the earlier model may go on doing so. Nothing that it has seen is held out."""
        table, split = photos.table, self.run.split.drop_duplicates("path").set_index("path")
        # Under protocol=random a validation photo may have had a copy in training, which may be gone now.
        roles = split["role"].mask(flattered(split["role"], split["group"]), "train")
        role = earlier_paths(self.photos, with_digests(photos, table)).map(roles)
        recognised = self._recognised(photos)
        seen = _with_relatives(table, recognised)
        # A photo was dropped because it is like a scored one, so being recognised says nothing against it.
        learned = _with_relatives(table, recognised & ~role.isin(["val", DROPPED]))
        validates = (
            table.get(VALIDATES, pd.Series(np.nan, table.index)).mask(role == "val", 1).mask(learned, 0)
        )
        note = (
            f"Starting from the run {self.run.folder.name}, whose model has seen {seen.sum():,} of "
            f"these {counted(len(table), 'photo')}, or a relative. None of those is held out."
        )
        table = table.assign(**{SEEN: seen, LEARNED: learned, VALIDATES: validates})
        return replace(photos, table=table, notes=(*photos.notes, note))

    def taken_by(self, model: Model, parts: Parts) -> Model:
        targets = parts.photos.targets
        take_weights(model, self.run.checkpoint, Units.of(targets, targets.truth(parts.part("train"))))
        return model.described(fingerprints=self.fingerprints)

    def _recognised(self, photos: PhotoSet) -> pd.Series:
        recogniser, survey, rows = Recogniser(self.fingerprints), photos.survey, photos.table["row"]
        aspects = survey.facts["width"] / survey.facts["height"]
        known = in_threads(lambda row: recogniser.knows(survey.thumbnails[row], aspects[row]), rows)
        return pd.Series(list(track(known, "Looking for training photos", len(rows))), rows.index)


def _with_relatives(table: pd.DataFrame, chosen: pd.Series) -> pd.Series:
    return chosen | table.index.isin(relatives_of(table[chosen], table[~chosen], "seen").index)


def _photos_of_old_run(run: Run, root: str | None) -> Path:
    """Where they were, or among today's."""
    for folder in (None, Path(root)) if root else (None,):
        try:
            return locate_photos(run, folder)
        except UserError:
            continue
    raise UserError(
        f"{run.folder} is from before 0.4.0, so only its photos can tell what its model has seen, and they "
        f"have moved or changed. Put them back in {run.root} as they were, or train without model.start_from."
    )
