"""Optuna's trials, as pictures for MLflow."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from demur.abstention.search import Trial
from demur.classifier.settings import SearchTrial


def threshold_trials(trials: Mapping[str, Sequence[Trial]]) -> Figure:
    tasks = {task: own for task, own in trials.items() if own}
    figure = Figure((6, 2.8 * len(tasks)), layout="constrained")
    panels = figure.subplots(len(tasks), squeeze=False)[:, 0]
    for axes, (task, own) in zip(panels, tasks.items(), strict=True):
        kinds = {
            ("searched with other settings", "x"): [x for x in own if x.settings],
            ("not allowed", "v"): [x for x in own if not x.settings and not x.feasible],
            ("certified", "o"): [x for x in own if not x.settings and x.feasible],
        }
        for (label, marker), each in kinds.items():
            if coded := [trial for trial in each if trial.coverage]:
                points = zip(*((trial.coverage, trial.accuracy) for trial in coded), strict=True)
                axes.plot(*points, marker, label=label)
        axes.set(title=task, xlabel="Coverage", ylabel="Held-out accuracy")
        axes.legend()
    return figure


def settings_trials(trials: Sequence[SearchTrial]) -> Figure:
    names = list(trials[0].settings)
    figure = Figure((3 * len(names), 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), sharey=True), names, strict=True):
        for pruned, marker, label in ((False, "o", "finished"), (True, "x", "pruned")):
            own = [each for each in trials if each.pruned == pruned]
            axes.plot([x.settings[name] for x in own], [x.loss for x in own], marker, label=label)
        axes.set(xlabel=name)
    figure.axes[0].set(ylabel="Loss on the patients set apart")
    figure.axes[0].legend()
    return figure
