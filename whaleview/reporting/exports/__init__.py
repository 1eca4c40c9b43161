"""Exporting a store's labels, history and audio. Each group of formats has a module."""

from whaleview.reporting.exports.exporting import EXPORTS, export

__all__ = ["EXPORTS", "export"]
