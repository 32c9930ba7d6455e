"""A measured row, its targets, and the Markdown that shows them."""

import math
import os
import platform
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from benchmarks.peers import PEERS, pinned_version


@dataclass(frozen=True)
class Row:
    """The ratio is ours over theirs, or with `speedup` theirs over ours. With `at_most`, a target is a ceiling."""

    work: str
    ours: float
    peer: str
    theirs: float | None
    unit: str
    must: float | None = None
    aim: float | None = None
    speedup: bool = False
    at_most: bool = False
    note: str = ""
    """About the peer, such as why it was not measured."""
    fault: str = ""
    """What fails the row whatever its ratio."""

    @property
    def ratio(self) -> float | None:
        if self.theirs is None:
            return None
        return self.theirs / self.ours if self.speedup else self.ours / self.theirs

    @property
    def missed(self) -> bool:
        return bool(self.fault) or (self.must is not None and not self.reaches(self.must))

    def reaches(self, target: float) -> bool:
        return self.ratio is not None and (self.ratio <= target if self.at_most else self.ratio >= target)


def markdown(rows: Iterable[Row]) -> str:
    lines = [("Work", "Ours", "Against", "Ratio", "Must reach", "Aim"), ("---", "---:", "---", "---:", "---", "---")]
    for row in rows:
        theirs = "not measured" if row.theirs is None else f"{_figure(row.theirs)} {row.unit}"
        theirs += f" ({row.note.replace(' |', ',')})" if row.note else ""
        ratio = "" if row.ratio is None else _figure(row.ratio)
        must = f"**not met**: {row.fault}" if row.fault else _verdict(row, row.must)
        ours = f"{_figure(row.ours)} {row.unit}"
        lines.append((row.work, ours, f"{row.peer}: {theirs}", ratio, must, _verdict(row, row.aim)))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def machine() -> str:
    """The hardware and the versions."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    ours = [f"{name} {version(name)}" for name in ("sotopia-env", "pettingzoo", "aiohttp")]
    peers = [f"{peer} {pinned_version(peer)}" for peer in PEERS]
    return (
        f"{_processor()}, {os.cpu_count()} cores, {memory:.0f} GiB, {platform.system()} {platform.machine()}. "
        f"Python {platform.python_version()}, {', '.join((*ours, *peers))}."
    )


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or "Unknown processor")


def _verdict(row: Row, target: float | None) -> str:
    if target is None:
        return ""
    outcome = "not measured" if row.ratio is None else "met" if row.reaches(target) else "**not met**"
    return f"{'≤' if row.at_most else '≥'} {target:g}: {outcome}"


def _figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.{max(0, 2 - math.floor(math.log10(rounded)))}f}"
