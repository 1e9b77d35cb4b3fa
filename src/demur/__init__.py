"""Code text at a promised accuracy, abstain on the rest, and explain both."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from demur.base.errors import InputError

if TYPE_CHECKING:
    from demur.audit.evaluation import evaluate
    from demur.classifier.classifier import Classifier, load

__all__ = ["Classifier", "InputError", "evaluate", "load"]
_HOMES = {
    "Classifier": "classifier.classifier",
    "load": "classifier.classifier",
    "evaluate": "audit.evaluation",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    # Importing torch takes over a second, which `demur --help` should not pay.
    if name not in _HOMES:
        raise AttributeError(f"module 'demur' has no attribute '{name}'")
    return getattr(import_module(f"demur.{_HOMES[name]}"), name)
