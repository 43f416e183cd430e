"""Scale, fuse, classify: building that Pipeline, tuning it on validation photos, and fitting it."""

import warnings
from importlib.util import find_spec

from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier

from phytolab.errors import UserError, did_you_mean, needs_extra
from phytolab.fusion.answerer import Answerer
from phytolab.fusion.questions import Examples
from phytolab.fusion.ridge import Ridge
from phytolab.fusion.settings import Concat, FusionSettings, RidgeSettings, Sum, Svm, listed
from phytolab.fusion.svm import RbfSvm
from phytolab.fusion.weighting import AnovaWeights, WeightedConcat, WeightedSum
from phytolab.parallel import cores


def build_pipeline(settings: FusionSettings, handcrafted: int) -> Pipeline:
    """A template for `fit`, with every searched parameter at its first candidate."""
    return Pipeline(
        [
            # Unclipped, a feature that barely varied in training could outweigh all others on a new photo.
            ("scaler", MinMaxScaler(clip=True)),
            ("fusion", _fusion(settings, handcrafted)),
            ("classifier", _classifier(settings)),
        ]
    )


def fit(pipeline: Pipeline, train: Examples, calibrated: bool = True) -> Pipeline:
    """A fitted copy, in which an `Answerer` has taken the classifier's place."""
    pipeline = clone(pipeline).set_params(classifier=Answerer(pipeline["classifier"], calibrated))
    # The dense layers stop at their set number of epochs by design.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        try:
            return pipeline.fit(train.vectors, train.questions)
        except (ValueError, TypeError) as error:  # how scikit-learn and XGBoost refuse a parameter's value
            cause = str(error).partition("\n")[0].replace(" of cross_val_predict", "")
            raise UserError(
                f"The classifier could not be fitted: {cause}\nCheck the classifier. and fusion. keys."
            ) from error


def _fusion(settings: FusionSettings, handcrafted: int) -> BaseEstimator:
    match settings.fusion:
        case Concat(alpha=alpha):
            return WeightedConcat(handcrafted, alpha[0])
        case Sum() as form:
            return WeightedSum(handcrafted, **form.model_dump(exclude={"name"}), seed=settings.seed)
    return AnovaWeights()


def _classifier(settings: FusionSettings) -> BaseEstimator:
    chosen = settings.classifier
    if isinstance(chosen, Svm):
        return RbfSvm(chosen.C[0], chosen.gamma[0], landmarks=None, seed=settings.seed)
    if isinstance(chosen, RidgeSettings):
        return Ridge(chosen.penalty)
    estimator = _library_estimator(chosen.name).set_params(random_state=settings.seed)
    known = estimator.get_params()
    for key, value in chosen.model_dump(exclude={"name"}).items():
        if key not in known:
            raise UserError(
                f"classifier={chosen.name} has no parameter {key}.{did_you_mean(key, list(known))}"
            )
        if value == []:
            raise UserError(f"classifier.{key} is an empty list. Give a value, or a list of values to try.")
        estimator.set_params(**{key: listed(value)[0]})
    return estimator


def _library_estimator(name: str) -> BaseEstimator:
    match name:
        case "random_forest":
            return RandomForestClassifier(n_jobs=cores())
        case "decision_tree":
            return DecisionTreeClassifier()
        case "dense":
            return MLPClassifier()
    if not (find_spec("xgboost") and find_spec("onnxmltools")):
        raise UserError(needs_extra("classifier=xgboost", "xgboost"))
    try:
        from xgboost import XGBClassifier
    except ValueError as error:  # its library did not load, and its message tells a Mac to install libomp
        raise UserError(str(error).strip()) from None

    return XGBClassifier(n_jobs=cores())
