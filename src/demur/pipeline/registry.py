"""A project's experiment and registered model, and the alias that marks the version to serve.

Any of them may have been deleted in MLflow's UI.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from mlflow import MlflowClient
from mlflow.entities import Experiment, LifecycleStage, RunInfo
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from demur.pipeline.store import EXPERIMENT_KIND
from demur.pipeline.work import TrackedRun

T = TypeVar("T")

CHAMPION = "champion"


@dataclass(frozen=True)
class Registry:
    client: MlflowClient
    name: str  # of the experiment and of the registered model
    artifact_location: str | None  # None: where the server chooses

    def find_experiment(self) -> str | None:
        """Its id, unless it is absent or deleted."""
        found = self.client.get_experiment_by_name(self.name)
        return found.experiment_id if found and _is_active(found) else None

    def ensure_experiment(self) -> str:
        found = self.client.get_experiment_by_name(self.name)
        if found and _is_active(found):
            return found.experiment_id
        if found:
            self._free_name(found.experiment_id)
        try:
            tags = dict([EXPERIMENT_KIND])
            return self.client.create_experiment(self.name, self.artifact_location, tags)
        except MlflowException:
            if made := self.find_experiment():  # by a colleague, just now
                return made
            raise

    def has_run(self, run: TrackedRun) -> bool:
        """Whether both the run and its version of the model still exist."""
        version = self._version(run.version)
        # A registered model that is deleted and made again reuses the numbers.
        if version is None or version.run_id != run.run_id:
            return False
        found = _unless_absent(lambda: self.client.get_run(run.run_id))
        return found is not None and _is_active(found.info)

    def champion(self) -> str | None:
        """Its version number."""
        model = _unless_absent(lambda: self.client.get_registered_model(self.name))
        return str(model.aliases[CHAMPION]) if model and CHAMPION in model.aliases else None

    def record_gate(
        self, run: TrackedRun, passed: bool, objection: Callable[[str], str | None] = lambda _: None
    ) -> str | None:
        """Give or take the alias. Returns why this run's model does not have it, if it does not.

        `objection` is given the champion's version, and says why it should stay, if it should.
        """
        if not self.has_run(run):
            return "its run or its version has been deleted"
        self.client.set_tag(run.run_id, "gate", "passed" if passed else "failed")
        holder, reason = self.champion(), None
        if not passed:
            reason = "it fails the gate"
            if holder == run.version:
                self.client.delete_registered_model_alias(self.name, CHAMPION)
        elif holder and holder != run.version:
            if self._is_synthetic(run.version) and not self._is_synthetic(holder):
                reason = f"it is synthetic, and version {holder} was trained on real reports"
            else:
                reason = objection(holder)
        if reason is None:
            self.client.set_registered_model_alias(self.name, CHAMPION, run.version)
        self.client.set_tag(run.run_id, "champion", f"no: {reason}" if reason else "yes")
        return reason

    def _free_name(self, experiment_id: str) -> None:
        """A deleted experiment keeps its name, and only an active one can be renamed."""
        self.client.restore_experiment(experiment_id)
        try:
            self.client.rename_experiment(experiment_id, f"{self.name} (deleted {experiment_id})")
        finally:
            self.client.delete_experiment(experiment_id)

    def _version(self, number: str) -> ModelVersion | None:
        return _unless_absent(lambda: self.client.get_model_version(self.name, number))

    def _is_synthetic(self, number: str) -> bool:
        """By the version's own tag, which outlives its run."""
        version = self._version(number)
        return version is not None and version.tags.get("synthetic") == "True"


def _is_active(entity: Experiment | RunInfo) -> bool:
    return entity.lifecycle_stage == LifecycleStage.ACTIVE


def _unless_absent(get: Callable[[], T]) -> T | None:
    try:
        return get()
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
