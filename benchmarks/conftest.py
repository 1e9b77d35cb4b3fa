import statistics
import time

import pytest
import torch

from demur.models.mtcnn.device import choose_device

RATIOS = []


@pytest.fixture(scope="session")
def device():
    return choose_device("auto")


@pytest.fixture
def speedup(benchmark, request):
    """How many times faster `ours` is than `theirs`: the median over rounds that time both.

    Stored times do not hold on a shared machine, but a pair timed back to back does.
    """

    def finished(work):
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()

    def measure(ours, theirs, rounds=5, scale=1.0):
        """`scale` is how many times more work `ours` does, for a peer too slow for all of it."""
        reference = []

        def time_theirs():
            start = time.perf_counter()
            finished(theirs)
            reference.append(time.perf_counter() - start)

        benchmark.pedantic(
            lambda: finished(ours), setup=time_theirs, rounds=rounds, warmup_rounds=1
        )
        pairs = zip(reference[-rounds:], benchmark.stats.stats.data, strict=True)
        ratio = scale * statistics.median(slow / fast for slow, fast in pairs)
        benchmark.extra_info["speedup"] = ratio
        RATIOS.append((request.node.name, ratio))
        return ratio

    return measure


def pytest_terminal_summary(terminalreporter):
    for name, ratio in RATIOS:
        terminalreporter.write_line(f"{name}: {ratio:.1f} times as fast")
