"""The script that MLflow copies into each logged model, so that nothing is pickled.

Stored runs keep their copy, so the name that it imports must never change.
"""

from mlflow.models import set_model

from demur.pipeline.serving import ServedModel

set_model(ServedModel())
