"""Record how a model does in continuous audio that it never met: measure_scans.py MODEL FOLDER

FOLDER holds recordings and their `annotations.csv`.
"""

import sys
from dataclasses import replace
from pathlib import Path

import whaleview

path, folder = map(Path, sys.argv[1:])
model = whaleview.load_model(path)
store = whaleview.read_source(folder, folder / "annotations.csv")
figures = whaleview.evaluate_scan(store, model)["unseen"]
card = replace(model.card, validation=model.card.validation | {"scan": figures})
whaleview.save_model(replace(model, card=card), path)
print(model.name, figures)
