"""From a folder of plant photos to a disease classifier with an accuracy that can be defended."""

from phytolab.api import audit, doctor, evaluate, export, fit, fuse, predict, report, review, train

__all__ = ["audit", "doctor", "evaluate", "export", "fit", "fuse", "predict", "report", "review", "train"]
