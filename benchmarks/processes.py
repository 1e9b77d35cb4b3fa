"""Time whole processes, start-up included."""

import subprocess
import sys
from typing import NamedTuple

# A child's peak memory starts from its parent's, so a small process stands in between.
WATCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def cost(*arguments, folder=None):
    command = [sys.executable, "-c", WATCHER, *map(str, arguments)]
    seconds, kibibytes = subprocess.check_output(command, cwd=folder).split()
    return Cost(float(seconds), int(kibibytes) * 1024 / 1e9)


def command(line, folder=None):
    return cost(sys.executable, "-m", "demur", *line.split(), folder=folder)
