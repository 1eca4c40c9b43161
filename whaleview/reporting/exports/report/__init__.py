"""The HTML report: one page that needs no other file, to be sent or printed."""

from whaleview.reporting.exports.report.page import write_page

__all__ = ["write_page"]
