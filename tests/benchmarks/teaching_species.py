"""Whether the constants of `call-hmm` carry over to a species that had no part in choosing them."""

from itertools import product
from unittest.mock import patch

import numpy as np

from tests.benchmarks import teaching
from tests.benchmarks.measure import line
from whaleview.models.call import estimation

# These are the constants that matter most, on each side of their defaults.
CHOICES = {
    "PITCH_SHIFTS": [(-1, 0, 1), (-5, -2, 0, 2, 5)],
    "BACKGROUND_SHRINKAGE": [0.0, 0.4],
    "VARIANCE_FACTOR": [4, 16],
}


def run():
    species = {
        "Up-call": teaching.upcalls()[:8],
        "Fin pulse": teaching.fin_pulses()[:8],
        "Finch syllables": teaching.finch_syllables()[::2],
    }
    settings = [dict(zip(CHOICES, values, strict=True)) for values in product(*CHOICES.values())]
    precisions = []
    for constants in settings:
        with patch.multiple(estimation, **constants):
            precisions.append([mean_precision(lessons) for lessons in species.values()])
    precisions = np.array(precisions)
    line("Average precision", "Chosen without it", "Chosen on it", "The defaults")
    for index, (title, lessons) in enumerate(species.items()):
        chosen = np.delete(precisions, index, axis=1).mean(axis=1).argmax()
        figures = (precisions[chosen, index], precisions[:, index].max(), mean_precision(lessons))
        line(title, *(f"{figure:.3f}" for figure in figures))


def mean_precision(lessons):
    precisions = []
    for seed, lesson in enumerate(lessons, teaching.FIRST_SEED):
        model = teaching.taught(lesson, teaching.random_boxes(lesson, seed))
        found = teaching.searched(model, lesson.tested)
        precisions.append(teaching.average_precision(lesson, found))
    return np.mean(precisions)
