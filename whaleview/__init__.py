"""whaleview's Python interface. docs/python.md has examples.

Names are imported when first used, so that the command line starts at once.
"""

import importlib
from typing import Any

_HOMES = {
    "analysis.adapting": ["adapt"],
    "analysis.agreement": ["agreements"],
    "analysis.annotated": ["annotated_recordings"],
    "analysis.audit": ["estimate_precision"],
    "analysis.charts.paper": ["save_charts"],
    "analysis.densities": ["distance", "model_from_arrays"],
    "analysis.evaluation": ["evaluate_clips", "evaluate_scan"],
    "analysis.exports": ["export"],
    "analysis.exports.frames": ["export_frames"],
    "analysis.importing": ["import_files"],
    "analysis.presence": ["Calendar", "daily_presence"],
    "analysis.recipes": ["Recipe", "load_recipe"],
    "analysis.report": ["Report"],
    "analysis.reproducing": ["reproduce"],
    "analysis.scanning": ["add_to_store", "recordings_in", "scan"],
    "analysis.scorebook": ["scored"],
    "analysis.selection": ["select"],
    "analysis.sources": ["read_source"],
    "analysis.states": ["trace_paths"],
    "analysis.survey": ["survey"],
    "analysis.suspects": ["suspects_table"],
    "analysis.training": ["train"],
    "audio.clock": ["Clock"],
    "base.errors": ["WhaleviewError"],
    "dsp.cepstra": ["CepstralFrontEnd"],
    "models.classifier": ["Classifier"],
    "models.files": ["load_model", "sample_models", "save_model"],
    "store.merging": ["merge_into"],
    "store.store": ["Store"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'whaleview' has no attribute '{name}'")
    return getattr(importlib.import_module(f"whaleview.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
