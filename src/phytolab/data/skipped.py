"""Unreadable photos: how many a set may have, and how they are named to the user."""

from collections.abc import Mapping

from phytolab.data.index.listing import some
from phytolab.errors import UserError
from phytolab.output.wording import percent

MAX_UNREADABLE_SHARE = 0.05  # of a set; above it, skipping would bias the result


def too_many_unreadable(unreadable: int, photos: int) -> bool:
    return unreadable > MAX_UNREADABLE_SHARE * photos


def require_readable(skipped: Mapping[str, str], photos: int) -> None:
    """`skipped` has the cause by path."""
    if too_many_unreadable(len(skipped), photos):
        limit = percent(MAX_UNREADABLE_SHARE, 0)
        raise UserError(
            f"{len(skipped)} of {photos} photos cannot be read, more than {limit}: "
            f"{name_skipped(skipped)}.\nReplace or remove them; `phytolab audit` lists them all."
        )


def name_skipped(skipped: Mapping[str, str]) -> str:
    return some([f"{path} ({cause})" for path, cause in skipped.items()], 10)
