"""A run's model against the champion, on the test reports that neither trained on."""

import logging
import tempfile
from contextlib import suppress
from pathlib import Path

from mlflow.artifacts import download_artifacts
from mlflow.exceptions import MlflowException

from demur.audit.comparison import compare_models
from demur.classifier.storage import MANIFEST, load_model
from demur.pipeline import work
from demur.workflows.data import open_labelled

_log = logging.getLogger(__name__)


def worse_than(name: str, device: str, version: str) -> str | None:
    """Why this version of the registered model should stay the champion, if it should."""
    with tempfile.TemporaryDirectory(prefix="demur-") as copy:
        with suppress(MlflowException, OSError):
            download_artifacts(f"models:/{name}/{version}", dst_path=copy)
        if (manifest := next(Path(copy).rglob(MANIFEST), None)) is None:
            return f"version {version} can't be fetched to compare them; move the alias in the UI"
        champion = load_model(manifest.parent, device)
    model = load_model(work.MODEL, device)
    if champion.require_certificate().promises != model.require_certificate().promises:
        _log.info("Version %s has other tasks or promises, so the gate alone decides.", version)
        return None
    comparison = compare_models(champion, model, open_labelled(model, work.TEST, work.columns()))
    if comparison is None:
        _log.info("Version %s trained on the test reports, so the gate alone decides.", version)
        return None
    worse = "; ".join(comparison.where_second_is_worse())
    return f"it is worse than version {version} ({worse})" if worse else None
