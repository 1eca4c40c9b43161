"""whaleview's Python interface. docs/python.md has examples.

Names are imported when first used, so that the command line starts at once.
"""

import importlib
import os
from typing import Any

# onnxruntime sends telemetry and stores a device identifier unless this is set before it starts.
# It is set here because every process runs this file before any other part of whaleview, even a
# worker that only unpickles a model. Keep it above every import from outside the standard library.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

_HOMES = {
    "training.adapting": ["adapt"],
    "evaluation.agreement": ["agreements"],
    "evaluation.annotated": ["annotated_recordings"],
    "evaluation.audit": ["estimate_precision"],
    "charts.figures": ["save_charts"],
    "inspection.densities": ["distance"],
    "training.imported_hmms": ["model_from_arrays"],
    "evaluation.accuracy": ["evaluate_clips", "evaluate_scan"],
    "reporting.exports": ["export"],
    "inspection.frames": ["export_frames"],
    "importing.audio_and_tables": ["import_files"],
    "reporting.presence": ["Calendar", "daily_presence"],
    "training.recipes": ["Recipe", "load_recipe"],
    "base.report": ["Report"],
    "training.reproducing": ["reproduce"],
    "detection.scanning": ["add_to_store", "recordings_in", "scan"],
    "detection.store_scoring": ["scored"],
    "training.selection": ["select"],
    "importing.sources": ["read_source"],
    "inspection.state_paths": ["trace_paths"],
    "inspection.survey": ["survey"],
    "evaluation.suspects": ["suspects_table"],
    "training.fitting": ["train"],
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
