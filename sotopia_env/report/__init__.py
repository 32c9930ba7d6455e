"""A run for people to read: one HTML page, or rows for a spreadsheet."""

from sotopia_env.report.build import report
from sotopia_env.report.spreadsheet import csv_lines

__all__ = ["csv_lines", "report"]
