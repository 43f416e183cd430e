"""The protocols: give every photo its role (train, val, test or dropped) in one run."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phytolab.data.index.listing import some
from phytolab.data.splitting.kept import FOLD, LEARNED, SEEN, VALIDATES, kept
from phytolab.data.splitting.relatives import relatives_of
from phytolab.data.splitting.sites import in_one_spelling, in_order, require_sites, site_number, with_sites
from phytolab.data.splitting.stratify import Labelled, by_class, cut_share, deal_folds, stratified
from phytolab.errors import UserError, did_you_mean

Protocol = Literal["grouped", "random", "paper", "sites"]
PROTOCOLS = get_args(Protocol)
DROPPED = "dropped"  # the role of a photo that would give a scored one away
FIXED_SPLIT = (
    "These photos come with one fixed split, and no folds. "
    "For a k-fold run add split.refold=true, which pools the parts and cuts new folds."
)


@dataclass(frozen=True)
class SplitPlan:
    protocol: Protocol
    fold: int | str | None  # None holds nothing out, and text is the name of a site
    folds: int
    validation: float  # the share of the photos not held out that picks the model
    seed: int
    copies: int  # enlarged copies of each photo, under `paper`
    refold: bool  # ignore a given split or given folds
    keep_copies: bool = False  # learn from the relatives of scored photos, as published tables do
    every_fold: bool = False  # each is held out in turn, whatever `fold` says

    @property
    def drops_relatives(self) -> bool:
        """`random` and `paper` exist to show what relatives do to a score, so they keep them."""
        return self.keeps_groups and not self.keep_copies

    @property
    def keeps_groups(self) -> bool:
        return self.protocol in ("grouped", "sites")

    def __post_init__(self) -> None:
        if self.protocol not in PROTOCOLS:
            hint = did_you_mean(str(self.protocol), PROTOCOLS)
            raise UserError(f"protocol is one of {', '.join(PROTOCOLS)}, not {self.protocol!r}.{hint}")
        for key, value, least in (
            ("folds", self.folds, 2),
            ("seed", self.seed, 0),
            ("copies", self.copies, 0),
        ):
            if type(value) is not int or value < least:
                raise UserError(f"split.{key} is a whole number of at least {least}, not {value!r}.")
        if not isinstance(self.fold, str | None) and (type(self.fold) is not int or self.fold < 0):
            raise _no_fold(self.fold)
        if not isinstance(self.validation, float) or not 0 < self.validation <= 0.5:
            raise UserError(f"split.validation is a share above 0 and at most 0.5, not {self.validation!r}.")
        if self.protocol == "paper" and self.fold is None:
            raise UserError(
                "protocol=paper picks its epoch on the held-out part, so it cannot take fold=none."
            )


def protocol_of(table: pd.DataFrame, plan: SplitPlan) -> str:
    """The protocol that `split` follows: `given` where the photos bring their own split or folds.

    Sites take the place of both, and folds that have names are sites.
    """
    if plan.protocol == "sites" or plan.refold or not ("split" in table or "fold" in table):
        return plan.protocol
    return "sites" if plan.protocol == "grouped" and _has_named_folds(table) else "given"


def sites_of(table: pd.DataFrame, plan: SplitPlan) -> pd.Series | None:
    """Each photo's site, if sites are what is held out."""
    if protocol_of(table, plan) != "sites":
        return None
    if "site" in table and plan.protocol == "sites":
        return in_one_spelling(table["site"])
    return in_one_spelling(table["fold"]) if _has_named_folds(table) else None


def _has_named_folds(table: pd.DataFrame) -> bool:
    return "fold" in table and not pd.api.types.is_numeric_dtype(table["fold"])


def numbered(table: pd.DataFrame, plan: SplitPlan) -> SplitPlan:
    """The plan with a number for its fold, which is what a run records."""
    if protocol_of(table, plan) == "sites" and plan.fold is not None:
        return replace(plan, fold=site_number(require_sites(table, sites_of(table, plan)), plan.fold))
    if isinstance(plan.fold, str):
        raise _no_fold(plan.fold)
    return plan


def _no_fold(fold: object) -> UserError:
    return UserError(
        f"fold is a whole number from 0, or none for the final model, not {fold!r}. "
        "Under protocol=sites it may be a site's name."
    )


def held_out_as_given(table: pd.DataFrame, plan: SplitPlan | None) -> pd.Series:
    """The photos that the set's own split, folds or sites hold out. Without a plan, only a split says so."""
    if plan and protocol_of(table, plan) == "sites":
        return plan.every_fold | _of_held_out_site(table, plan)
    if plan is None or (plan.fold is not None and not plan.refold):
        if "split" in table:
            return table["split"] == "test"
        if plan and "fold" in table:
            return plan.every_fold | (table["fold"] == _given_fold(table, plan))
    return pd.Series(False, table.index)


def _of_held_out_site(table: pd.DataFrame, plan: SplitPlan) -> pd.Series:
    if plan.fold is None:
        return pd.Series(False, table.index)
    sites = require_sites(table, sites_of(table, plan))
    return sites == in_order(sites)[site_number(sites, plan.fold)]


def split(table: pd.DataFrame, plan: SplitPlan) -> pd.DataFrame:
    """The photo table, sorted by path, with each row's `role` and `copy` (0 for the photo itself).

    A relative of a held-out photo leaves training and validation, and a relative of a validation photo
    leaves training. Its role is `dropped`, and its `reason` names that photo.
    """
    table = hold_out(table, plan)
    if plan.protocol != "paper" and not (table["role"] == "val").any():
        table.loc[_validation_rows(table[table["role"] == "train"], plan), "role"] = "val"
    _drop_relatives(table, "val", plan)
    return table


def hold_out(table: pd.DataFrame, plan: SplitPlan) -> pd.DataFrame:
    """The first half of `split`: no validation part is cut yet."""
    table = table.sort_values("path", ignore_index=True).assign(copy=0, reason="")
    if table["label"].nunique() < 2:
        raise UserError(
            f"There is only one class, {some(_quoted(table['label']))}. A classifier needs two: "
            "add a folder of photos of another class, such as healthy plants."
        )
    if plan.protocol == "paper":
        table = _enlarged(table, plan.copies)
    if (sites := sites_of(table, plan)) is not None:
        table = with_sites(table, sites)
    roles = {"given": _given_roles, "sites": _site_roles}.get(protocol_of(table, plan), _dealt_roles)
    wanted = pd.Series(roles(table, numbered(table, plan)))
    return with_roles(table, _sparing_seen(table, wanted, plan) if SEEN in table else wanted, plan)


def _sparing_seen(table: pd.DataFrame, roles: pd.Series, plan: SplitPlan) -> pd.Series:
    """A model that goes on from another is not scored on what that one has seen."""
    spoilt = table[SEEN] & (roles == "test")
    if spoilt.any() and protocol_of(table, plan) == "sites":
        raise UserError(
            f"The model of model.start_from has seen the site {table['site'][spoilt].iloc[0]!r}, as in "
            f"{table['path'][spoilt].iloc[0]}. Give fold=SITE for one that is new to it."
        )
    if spoilt.any() and spoilt.equals(roles == "test"):
        raise UserError(
            "Nothing is left to hold out: the model of model.start_from has seen every photo of this fold, "
            "or a relative of it. Add new photos, or give a fold that its run held out, or fold=none."
        )
    return roles.mask(spoilt | (table[LEARNED] & (roles == "val")), "train")


def with_roles(table: pd.DataFrame, roles: Iterable[str], plan: SplitPlan) -> pd.DataFrame:
    """These roles in place of any earlier ones, less the relatives of the held-out photos."""
    table = table.assign(reason="", role=list(roles))
    _drop_relatives(table, "test", plan)
    return table


def _drop_relatives(table: pd.DataFrame, scored: str, plan: SplitPlan) -> None:
    if plan.drops_relatives:
        called, earlier = {"test": ("held-out", ["train", "val"]), "val": ("validation", ["train"])}[scored]
        reasons = relatives_of(table[table["role"] == scored], table[table["role"].isin(earlier)], called)
        table.loc[reasons.index, "role"] = DROPPED
        table.loc[reasons.index, "reason"] = reasons
    if protocol_of(table, plan) == "sites":  # a class that only the held-out site has is scored as missed
        _require_training(table)
    else:
        _require_every_class_in_training(table, plan)


def _enlarged(table: pd.DataFrame, copies: int) -> pd.DataFrame:
    enlarged = table.loc[table.index.repeat(copies + 1)].reset_index(drop=True)
    return enlarged.assign(copy=enlarged.index % (copies + 1))


def labelled(table: pd.DataFrame, plan: SplitPlan) -> Labelled:
    """Number classes and groups by their first photo, so that what they are called changes nothing."""
    groups = table["group"].factorize()[0] if plan.keeps_groups else np.arange(len(table))
    return stratified(table, groups)


def dealt_folds(table: pd.DataFrame, plan: SplitPlan, count: int) -> NDArray[np.intp]:
    """Each photo's fold, which is the one that it had if it is known."""
    return deal_folds(labelled(table, plan), count, plan.seed, kept(table, FOLD, plan.keeps_groups))


def _site_roles(table: pd.DataFrame, plan: SplitPlan) -> list[str]:
    return ["test" if held_out else "train" for held_out in _of_held_out_site(table, plan)]


def _dealt_roles(table: pd.DataFrame, plan: SplitPlan) -> list[str]:
    if not isinstance(plan.fold, int):
        return ["train"] * len(table)
    if plan.fold >= plan.folds:
        raise UserError(
            f"There is no fold {plan.fold}: the {plan.folds} folds are numbered 0 to {plan.folds - 1}. "
            "For more folds, raise split.folds."
        )
    _require_enough_groups(table, plan)
    folds = dealt_folds(table, plan, plan.folds)
    if FOLD in table and plan.fold not in folds:
        raise UserError(
            f"Every photo that the earlier run had in fold {plan.fold} is gone, and no new one fills it. "
            "Add photos, or deal the folds anew without that run."
        )
    return ["test" if fold == plan.fold else "train" for fold in folds]


def _given_roles(table: pd.DataFrame, plan: SplitPlan) -> list[str]:
    if plan.protocol != "grouped":
        raise UserError(
            f"These photos come with {'a split' if 'split' in table else 'folds'} of their own, which "
            f"protocol={plan.protocol} would ignore. Add split.refold=true to do that, or leave protocol out."
        )
    if "split" not in table:
        return ["test" if held_out else "train" for held_out in held_out_as_given(table, plan)]
    if plan.fold:
        raise UserError(FIXED_SPLIT)
    if plan.fold is None:
        return list(table["split"].replace("test", "train"))
    if "test" not in set(table["split"]):
        raise UserError("No photo of the held-out part can be read. Replace them, or add split.refold=true.")
    return list(table["split"])


def _given_fold(table: pd.DataFrame, plan: SplitPlan) -> int | str | None:
    """Where the table has no fold 0, that is its last one: 0 to 4 and 1 to 5 then both cover five folds."""
    folds, fold = sorted(set(table["fold"])), plan.fold
    if fold is None or fold in folds:
        return fold
    if fold == 0:
        return folds[-1]
    raise UserError(
        f"The label table has no fold {fold}; it has {some([str(number) for number in folds], 12)}. "
        "Name one of those, or add split.refold=true to cut new folds."
    )


def _validation_rows(training: pd.DataFrame, plan: SplitPlan) -> pd.Index:
    if VALIDATES in training and not training[VALIDATES].any():  # no part is left to add to
        training = training.drop(columns=VALIDATES)
    if SEEN in training and VALIDATES not in training:
        return _new_validation_rows(training[~training[LEARNED]], plan)
    rows = _share_of(training, plan)
    if protocol_of(training, plan) == "sites" and "site" in training:
        rows = _sparing_sites(training, plan, otherwise=rows)
    if rows.empty:
        raise UserError(
            "Nothing is left to validate on: no group of related photos can be spared without taking a class "
            f"out of training. Add photos of other plants to {some(_quoted(training['label']))}."
        )
    return rows


def _new_validation_rows(new: pd.DataFrame, plan: SplitPlan) -> pd.Index:
    if new.empty or (rows := _share_of(new, plan)).empty:
        raise UserError(
            "Nothing is left to validate on: the model of model.start_from has learned from all but "
            f"{len(new)} of the training photos. Add new ones, or start from pretrained weights instead."
        )
    return rows


def _share_of(table: pd.DataFrame, plan: SplitPlan) -> pd.Index:
    known = kept(table, VALIDATES, plan.keeps_groups)
    return table.index[cut_share(labelled(table, plan), plan.validation, plan.seed, known)]


def _sparing_sites(training: pd.DataFrame, plan: SplitPlan, otherwise: pd.Index) -> pd.Index:
    """Every site keeps a group to train on, unless no validation part could be cut then."""
    sites, groups = training["site"], training["group"]
    spare = training[~groups.isin(groups[groups.groupby(sites).transform("nunique") == 1])]
    taken = pd.Series(training.index.isin(_share_of(spare, plan) if len(spare) else []), training.index)
    spent = taken.groupby(sites).transform("all")
    taken &= ~groups.isin(groups[spent].groupby(sites[spent]).first())
    return training.index[taken] if taken.any() else otherwise


def _require_training(table: pd.DataFrame) -> None:
    if not (table["role"] == "train").any():
        dropped = table[table["role"] == DROPPED]
        raise UserError(
            f"Every photo of the other sites is related to one that is scored: {dropped['path'].iloc[0]} is "
            f"{dropped['reason'].iloc[0]}.\nAdd photos of other plants, or give groups that lie within a "
            "site. split.keep_copies=true gives an optimistic score."
        )


def _require_enough_groups(table: pd.DataFrame, plan: SplitPlan) -> None:
    table = by_class(table)
    photos = table.groupby("label").size()
    units = table.groupby("label")["group"].nunique() if plan.protocol == "grouped" else photos
    short = units[units < plan.folds].sort_values(kind="stable")
    if short.empty:
        return
    counts = [
        f"{label!r} has {photos[label]}" + (f" in {n} group{'s' * (n != 1)}" if n < photos[label] else "")
        for label, n in short.to_dict().items()
    ]
    ways = ["Add photos of other plants", "leave the class out with data.classes"]
    if short.min() >= 2:
        ways.append(f"set split.folds={short.min()}")
    if photos.min() >= plan.folds:
        ways.append("set protocol=random, which lets related photos flatter the score")
    unit = "photos" if short.equals(photos[short.index]) else "groups of related photos"
    raise UserError(
        f"{plan.folds} folds need {plan.folds} {unit} in each class, but {some(counts)}. "
        f"{', '.join(ways[:-1])}, or {ways[-1]}."
    )


def _require_every_class_in_training(table: pd.DataFrame, plan: SplitPlan) -> None:
    table = by_class(table)
    trained = set(table.loc[table["role"] == "train", "label"])
    missing = sorted(set(table["label"]) - trained)
    if not missing:
        return
    given = protocol_of(table, plan) == "given"
    way = "add split.refold=true to cut a new split" if given else "try another split.seed"
    if FOLD in table and table[FOLD].notna().any():
        way = "cut a new split, without the earlier run"
    dropped = table[(table["role"] == DROPPED) & table["label"].isin(missing)]
    if len(dropped):
        raise UserError(
            f"Every training photo of {some(_quoted(dropped['label']))} is related to one that is scored: "
            f"{dropped['path'].iloc[0]} is {dropped['reason'].iloc[0]}.\n"
            f"Add photos of other plants, or {way}. split.keep_copies=true gives an optimistic score."
        )
    raise UserError(
        f"No training photo is labelled {some(_quoted(missing))}, so it cannot be learnt."
        f"{did_you_mean(missing[0], sorted(trained))} Add some, leave the class out, or {way}."
    )


def _quoted(labels: Iterable[str]) -> list[str]:
    return [repr(label) for label in sorted(set(labels))]
