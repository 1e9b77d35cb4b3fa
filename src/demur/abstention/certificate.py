"""A policy, with what it was proved on."""

import datetime
import hashlib
import json
from dataclasses import dataclass

import numpy as np

from demur.abstention.cases import CaseCertificate
from demur.abstention.held_out import HeldOut
from demur.abstention.policy import Policy
from demur.abstention.screen import ScreeningResult
from demur.abstention.search import TuningResult
from demur.base.records import to_plain


@dataclass(frozen=True)
class Certificate:
    """It is stored apart from the weights, so that it can be renewed without training."""

    model_id: str  # names the weights and this policy together
    weights_id: str  # the weights that it holds for
    promises: dict[str, float]  # by task
    results: dict[str, TuningResult]  # by task, and under "auto" for the whole report
    policy: Policy
    reports: int | None = None  # held out; None where that was not recorded
    patients: int | None = None  # among them
    issued: str | None = None  # the date, in UTC
    screening: ScreeningResult | None = None  # where the model dismisses reports
    for_cases: CaseCertificate | None = None  # None if too few held-out cases had several reports

    @property
    def auto_promise(self) -> float:
        return float(np.array(list(self.promises.values()))[self.policy.required].min())

    @classmethod
    def issue(
        cls,
        weights_id: str,
        promises: dict[str, float],
        results: dict[str, TuningResult],
        policy: Policy,
        held_out: HeldOut | None,
        screening: ScreeningResult | None = None,
        for_cases: CaseCertificate | None = None,
    ) -> "Certificate":
        # The date is left out, so that the same data and seed give the same id on any day.
        identity = json.dumps(
            to_plain([weights_id, promises, policy, for_cases and for_cases.policy])
        )
        return cls(
            hashlib.sha256(identity.encode()).hexdigest()[:12],
            weights_id,
            promises,
            results,
            policy,
            reports=0 if held_out is None else len(held_out),
            patients=0 if held_out is None else len(np.unique(held_out.patients)),
            issued=datetime.datetime.now(datetime.UTC).date().isoformat(),
            screening=screening,
            for_cases=for_cases,
        )
