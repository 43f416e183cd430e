"""Predictions of a measured quantity, each with an interval."""

import numpy as np

from phytolab.evaluation.figures import amount
from phytolab.evaluation.kinds.base import Arrays, TargetPredictions, as_columns, per_photo
from phytolab.evaluation.metrics import ratio

_MEANS = ("mean_error", "bias", "coverage", "interval_width")


class AmountPredictions(TargetPredictions):
    """An answer is right where its interval holds the truth."""

    shares = ("coverage",)
    mistake_names = "truth outside its interval", "truths outside their intervals"

    def _read(self) -> None:
        self.truth = self.cells.astype(float)
        self.predicted, self.low, self.high = (
            self.column(self.target.column(what)) for what in ("predicted", "low", "high")
        )
        self.right = (self.low <= self.truth) & (self.truth <= self.high)
        self.error = np.abs(self.predicted - self.truth)

    def truth_text(self, photo: int) -> str:
        return amount(self.truth[photo])

    def answer_text(self, photo: int) -> str:
        return amount(self.predicted[photo])

    def certainty_text(self, photo: int) -> str:
        return f" ({amount(self.low[photo])} to {amount(self.high[photo])})"

    def _tally(self) -> Arrays:
        # Around a middle value, or the squares of large amounts would drown their spread.
        middle = np.median(self.truth) if len(self.truth) else 0
        x, y = self.truth - middle, self.predicted - middle
        return as_columns(
            mean_error=self.error,
            bias=y - x,
            coverage=np.where(np.isnan(self.low), np.nan, self.right),  # a model may have no intervals
            interval_width=self.high - self.low,
            x=x,
            y=y,
            products=x * y,
            squares=x**2 + y**2,
        )

    def _overall(self, totals: Arrays) -> Arrays:
        x, y, products, squares = per_photo(totals, ["x", "y", "products", "squares"]).values()
        concordance = ratio(2 * (products - x * y), squares - 2 * x * y)
        return {"concordance": concordance} | per_photo(totals, _MEANS)
