"""A page on what has changed in a feed."""

from collections.abc import Iterable
from pathlib import Path

from demur.audit.monitoring import Monitoring
from demur.base.files import replacing
from demur.pages.rendering import TEMPLATES


def write_monitoring(
    monitoring: Monitoring, path: Path | str, *, inputs: Iterable[Path | str] = ()
) -> None:
    page = TEMPLATES.get_template("monitor.html").stream(found=monitoring)
    with replacing(path, inputs=inputs) as draft:
        page.dump(str(draft), encoding="utf-8")
