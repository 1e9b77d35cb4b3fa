"""The model as MLflow serves it. MLflow copies this file, so that nothing is pickled."""

from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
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
        try:
            codes = self.classifier.predict(model_input["text"], model_input.get("id"))
            if task := (params or {}).get("explain"):
                table = self.classifier.explain(model_input["text"], task).table()
                codes[["words", "scores"]] = table[["words", "scores"]].map(np.ndarray.tolist)
        except demur.InputError as error:  # MLflow passes only its own errors on to the client
            raise MlflowException.invalid_parameter_value(str(error)) from None
        return codes.astype(object).where(codes.notna(), None)  # NaN is not JSON


set_model(Served())
