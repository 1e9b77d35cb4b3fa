"""Check the parameters, and record what each stage depends on."""

from demur.base.writing import write_json
from demur.pipeline import store, work
from demur.pipeline.inputs import stage_inputs
from demur.pipeline.params import Params, TrackingSettings
from demur.pipeline.paths import project_folder


def main(params: Params) -> None:
    # These hold report text, and DVC may have been started with any umask.
    for folder in (work.FOLDER, project_folder() / ".dvc/cache"):
        folder.mkdir(exist_ok=True)
        folder.chmod(0o700)
    write_json(params, work.PARAMS)
    for stage, inputs in stage_inputs(params).items():
        write_json(inputs, work.INPUTS / f"{stage}.json")
    if not _is_tracked(params.track):
        work.RUN.unlink(missing_ok=True)  # so that DVC runs `track` again


def _is_tracked(settings: TrackingSettings) -> bool:
    """Whether MLflow still has the last run. A server is tried even so, to fail before training."""
    run = work.read(work.TrackedRun, work.RUN) if work.RUN.exists() else None
    if not settings.server:
        return run is not None and store.has_run(settings.registered_name, run)
    from demur.pipeline.connection import connect

    with connect(settings) as registry:
        return run is not None and registry.has_run(run)
