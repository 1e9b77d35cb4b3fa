"""The model as MLflow serves it."""

from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import PythonModel

from demur.abstention.decisions import Decisions
from demur.abstention.summary import ScoreSummary
from demur.base.errors import InputError
from demur.classifier.arguments import as_ids
from demur.classifier.classifier import load
from demur.classifier.feed import Answered, without_drift


class ServedModel(PythonModel):
    def load_context(self, context: Any) -> None:
        self.classifier = load(context.artifacts["model"])

    def predict(
        self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        """The columns of `demur predict` and, if `explain` names a task, its top words."""
        texts, ids = model_input["text"], model_input.get("id")
        try:
            task = (params or {}).get("explain")
            codes = (
                self._explained(texts, ids, task) if task else self.classifier.predict(texts, ids)
            )
        except InputError as error:  # MLflow passes only its own errors on to the client
            raise MlflowException.invalid_parameter_value(str(error)) from None
        return codes.astype(object).where(codes.notna(), None)  # NaN is not JSON

    def _explained(self, texts: pd.Series, ids: pd.Series | None, task: str) -> pd.DataFrame:
        model, names, parts = self.classifier.model, as_ids(ids, len(texts)), []
        for each in self.classifier.explain_in_batches(texts, task):
            assert each.inference is not None
            words = each.table()[["words", "scores"]].map(np.ndarray.tolist)
            parts.append((each.inference.summary, each.inference.decisions, words))
        summaries, decisions, tables = zip(*parts, strict=True)
        summary = ScoreSummary.join(summaries)
        checked = without_drift(model, Answered(pd.DataFrame(), summary, Decisions.join(decisions)))
        codes = model.formatter.table(names, summary, checked[0].decisions, model.id)
        return codes.join(pd.concat(tables, ignore_index=True)).set_axis(texts.index)
