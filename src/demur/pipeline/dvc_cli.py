"""DVC's command line, with two corrections for experiments in a project of any path."""

import sys
from functools import partial
from pathlib import Path

from dvc.cli import main as dvc_main


def main() -> None:
    folder = str(Path.cwd())
    if not folder.isascii() or set("#?%") & set(folder):
        _correct_temporary_copies()
    sys.exit(dvc_main(sys.argv[1:]))


def _correct_temporary_copies() -> None:
    from dvc.repo.experiments.executor import local

    # DVC names the copy to git as file:// and the unescaped path. With # or ? the experiment
    # fails, and with % it is silently lost. Only one of its two git libraries decodes escapes,
    # but both take a plain path.
    local.BaseLocalExecutor.git_url = property(lambda self: str(Path(self.root_dir).absolute()))
    # It writes the cache's path into the copy's configuration as ASCII.
    local.ConfigObj = partial(local.ConfigObj, encoding="utf-8")
