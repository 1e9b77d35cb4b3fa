"""scikit-learn's protocol for parameters. It is not inherited, since that import takes a second."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, Self

from demur.abstention.settings import TuningSettings
from demur.classifier.settings import TrainingSettings

Accuracy = float | Mapping[str, float]
_DEFAULTS = vars(TuningSettings()) | vars(TrainingSettings())


class Estimator:
    """Each parameter is an attribute that holds the very object given, as `clone` needs."""

    accuracy: Accuracy
    sensitivity: float
    required: list[str] | None

    def __init__(self, accuracy: Accuracy, **settings: Any) -> None:
        vars(self).update(_DEFAULTS)
        self.set_params(accuracy=accuracy, **settings)

    @property
    def settings(self) -> TrainingSettings:
        names = (field.name for field in fields(TrainingSettings))
        return TrainingSettings(**{name: getattr(self, name) for name in names})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _DEFAULTS}

    def set_params(self, **params: Any) -> Self:
        """They take effect at the next `fit`. If one is wrong, none is set."""
        merged = self.get_params() | params
        TuningSettings.of({name: merged.pop(name) for name in vars(TuningSettings())})
        TrainingSettings.of(merged)
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        changed = {
            name: value for name, value in self.get_params().items() if value != _DEFAULTS[name]
        }
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in changed.items())})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True, multi_output=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(one_d_array=True, two_d_array=False, string=True),
        )
