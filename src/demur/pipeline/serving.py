"""The model as MLflow serves it. MLflow copies this file, so that nothing is pickled."""

from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

import demur


class Served(PythonModel):
    def load_context(self, context: Any) -> None:
        self.classifier = demur.load(context.artifacts["model"])

    def predict(
        self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        """The columns of `demur predict` and, if `explain` names a task, its top words."""
        codes = self.classifier.predict(model_input["text"], model_input.get("id"))
        if task := (params or {}).get("explain"):
            table = self.classifier.explain(model_input["text"], task).table()
            codes[["words", "scores"]] = table[["words", "scores"]].map(
                lambda values: values.tolist()
            )
        return codes.astype(object).where(codes.notna(), None)  # NaN is not JSON


set_model(Served())
