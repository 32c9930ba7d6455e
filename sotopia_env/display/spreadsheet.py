"""CSV in which text stays text: nothing that a model wrote can be a formula or steer a terminal."""

import csv
import io
import re
from collections.abc import Iterable

from sotopia_env.core.transcript import printable

# Where a cell can begin. A spreadsheet that splits on semicolons or tabs ignores our quotes, and so makes more cells.
_FORMULA = re.compile(r"""(^|[;\t\n])(?=[^\S\t\n]*+"*+[=+\-@＝＋－＠])""")


def csv_line(cells: Iterable[object]) -> str:
    """One record, with its line ending. None is an empty cell."""
    record = io.StringIO()
    csv.writer(record).writerow(_FORMULA.sub(r"\1'", printable(c)) if isinstance(c, str) else c for c in cells)
    return record.getvalue()
