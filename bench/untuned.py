"""Actions and extents for which nothing has been tuned. They have no peer: they show where the time goes.

Each case runs twice. The first run waits for each kernel and times it. The second is an ordinary one, and gives the
wall time and the timers. A wait costs a GPU some microseconds, so short kernels can add up to more than that wall time.
It costs a CPU nothing, so there the kernels are set against the timers of their own run, which has the same noise.
"""

import json
import math
import re
import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from session import CaseError, Row, Session, has_gpu

KERNEL_ROW = re.compile(r"^# ([a-z_]+) .* \d+ +([\d.]+)(?: +[\d.]+){3} +([\d.]+)%$", re.MULTILINE)
MOST_ENERGY_CHANGE_PER_SITE = 1e-2  # a force that does not fit its action gives about 1

Extents = tuple[int, int, int, int]


@dataclass(frozen=True)
class Size:
    on_cpu: Extents
    on_gpu: Extents


SMALL = Size((12, 6, 10, 6), (36, 20, 20, 20))
LARGE = Size((12, 10, 10, 10), (40, 28, 28, 28))


def folder_with_input(session: Session, folder: str, name: str, extents: Extents) -> Path:
    directory = session.work / folder
    directory.mkdir()
    header = "T = {}\nLX = {}\nLY = {}\nLZ = {}\n".format(*extents)
    (directory / "input").write_text(header + session.input_text(f"untuned/{name}"))
    return directory


def field_of(session: Session, extents: Extents, on_gpu: bool) -> Path:
    path = session.shared / "x".join(map(str, extents))
    if not path.exists():
        directory = folder_with_input(session, "field", "field", extents)
        session.run("hmc_tm", directory, on_gpu)
        max(directory.glob("conf.[0-9][0-9][0-9][0-9]")).rename(path)
    return path


def own_seconds(timers: list[dict[str, Any]]) -> dict[str, float]:
    """By name, and without the time of the timers within."""
    seconds: dict[str, float] = defaultdict(float)
    for timer in timers:
        seconds[timer["name"]] += timer["seconds"] - sum(child["seconds"] for child in timer["children"])
        for name, within in own_seconds(timer["children"]).items():
            seconds[name] += within
    return seconds


def longest(seconds: dict[str, float]) -> list[str]:
    return sorted(seconds, key=lambda name: -seconds[name])[:3]


def describe_kernels(log: str, wall_seconds: float) -> list[str]:
    seconds: dict[str, float] = defaultdict(float)
    weighted: dict[str, float] = defaultdict(float)
    for name, total, share in KERNEL_ROW.findall(log):
        seconds[name] += float(total)
        weighted[name] += float(total) * float(share)
    whole = sum(seconds.values())
    if not whole:
        raise CaseError("the log has no table of kernels")
    each = [f"{name} {seconds[name]:.2f} s at {weighted[name] / seconds[name]:.0f}%" for name in longest(seconds)]
    mean = sum(weighted.values()) / whole
    return [
        f"{whole / wall_seconds:.0%} of the time in kernels, at {mean:.0f}% of the copy bandwidth",
        "kernels: " + ", ".join(each),
    ]


def run_case(name: str, program: str, size: Size, session: Session) -> None:
    """A solve that does not converge ends its program with an error."""
    on_gpu = has_gpu() and "--backend=cpu" not in session.options.args
    extents = size.on_gpu if on_gpu else size.on_cpu
    field = field_of(session, extents, on_gpu)
    runs, timed = [], []
    for folder, launcher in {"kernels": ["env", "TORSION_PROFILE=1"], "plain": []}.items():
        directory = folder_with_input(session, folder, name, extents)
        (directory / "conf.0000").symlink_to(field)
        runs.append(session.run(program, directory, on_gpu, launcher))
        timers = own_seconds(json.loads((directory / f"output.{program}.profile.json").read_text())["timers"])
        timed.append(sum(timers.values()))
        for row in (directory / "output.data").read_text().splitlines() if program == "hmc_tm" else []:
            session.check("dH per site", float(row.split()[2]) / math.prod(extents), 0, MOST_ENERGY_CHANGE_PER_SITE)
        shutil.rmtree(directory)
    kernels, plain = runs
    session.rows.append(Row(f"{field.name} {'GPU' if on_gpu else 'CPU'} whole run", plain.seconds, plain.gigabytes))
    timers["(no timer)"] = plain.seconds - timed[1]
    session.remarks += describe_kernels(kernels.log, plain.seconds if on_gpu else timed[0] + timers["(no timer)"])
    session.remarks.append("timers: " + ", ".join(f"{timer} {timers[timer]:.2f} s" for timer in longest(timers)))


CASES: dict[str, Callable[[Session], None]] = {
    f"untuned-{name}": partial(run_case, name, program, size)
    for name, program, size in [
        ("hasenbusch", "hmc_tm", SMALL),
        ("no-even-odd", "hmc_tm", SMALL),
        ("rational", "hmc_tm", SMALL),
        ("rectangles", "hmc_tm", LARGE),
        ("propagators", "invert", SMALL),
        ("observables", "offline_measurement", LARGE),
    ]
}
