"""What a manager can set."""

from dataclasses import dataclass
from typing import Annotated

from demur.base.settings import Range, Settings, Share

Days = Annotated[int, Range("a whole number of days from 1 to 36,500", lambda n: 1 <= n <= 36_500)]


@dataclass(frozen=True)
class DeskSettings(Settings):
    audit_share: Share = 0.05  # of the arriving reports, which people code blind
    keep_texts: Days | None = None  # after a finished report arrived; None: until it is erased
