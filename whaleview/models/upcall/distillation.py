"""Training a first pass to imitate a trained network, on augmented clips joined end to end."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from whaleview.base.arrays import Floats, sigmoid
from whaleview.base.progress import Progress
from whaleview.dsp.equalised import EqualisedFrontEnd
from whaleview.models.cues import FAINTEST_LOGIT
from whaleview.models.scorer import TrainingSet
from whaleview.models.upcall.examples import BatchSampler
from whaleview.models.upcall.first_pass import FRAMES_PER_OUTPUT, FirstPass
from whaleview.models.upcall.network import FirstPassNetwork
from whaleview.models.upcall.states import CHAIN

JOINED_CLIPS = 4
# Drawing and scoring a batch costs more than learning from it, so recent ones are used again.
STEPS_PER_BATCH = 4
STRIPS_PER_STEP = 16
KEPT_STRIPS = 3000
# The target is the large network's probability, raised and flattened so that doubtful sounds count.
TARGET_SHIFT = 1.8
TARGET_SCALE = 1.1
# The threshold lets through this share of the candidates in batches that were not learnt from.
PASSED_SHARE = 0.99
# It is then lowered by this much in log odds, for the faintest calls of real recordings.
THRESHOLD_MARGIN = 1.0
THRESHOLD_BATCHES = 100
MIN_CANDIDATES = 200
IN_CALL = 0.3  # the posterior from which a step counts as part of a candidate


@dataclass(frozen=True, eq=False)
class Teacher:
    """The large network, and its card's calibration."""

    front_end: EqualisedFrontEnd
    hidden: Callable[[Floats], Floats]  # from images
    emissions: Callable[[Floats], Floats]  # from hidden units
    logit: Callable[[Floats], Floats]  # from scores


@dataclass(frozen=True, eq=False)
class _Strips:
    images: Floats  # (strips, images, frames, bands)
    in_call: Floats  # (strips, clips, steps): the posterior that a step is in its clip's call
    logits: Floats  # (strips, clips)

    def targets(self) -> Floats:
        """Return the (strips, outputs) values that the first pass should give."""
        per_step = self.in_call * sigmoid((self.logits + TARGET_SHIFT) / TARGET_SCALE)[..., None]
        per_output = per_step.reshape(len(per_step), -1, FRAMES_PER_OUTPUT // 2).mean(axis=2)
        return np.asarray(per_output, np.float32)


def distil(
    teacher: Teacher, training_set: TrainingSet, batches: int, seed: int, progress: Progress
) -> FirstPass | None:
    """Train a first pass. There is none if too few candidates turn up to set its threshold."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    # The recordings are left out, so that they can show what a first pass loses.
    sampler = BatchSampler(teacher.front_end, replace(training_set, recordings=()), rng)
    network = FirstPassNetwork(len(teacher.front_end.frame_samples) + 1, teacher.front_end.filters)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, max_lr=1e-2, total_steps=batches * STEPS_PER_BATCH, pct_start=0.1
    )
    recent: deque[tuple[Floats, Floats]] = deque(maxlen=KEPT_STRIPS)
    for batch in range(batches):
        strips = _draw(teacher, sampler, rng)
        recent.extend(zip(strips.images.astype(np.float16), strips.targets(), strict=True))
        for _ in range(STEPS_PER_BATCH):
            chosen = [recent[index] for index in rng.integers(len(recent), size=STRIPS_PER_STEP)]
            images, targets = (torch.from_numpy(np.stack(one)) for one in zip(*chosen, strict=True))
            loss = torch.nn.functional.binary_cross_entropy_with_logits(network(images), targets)
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
        progress("Training the first pass", batch / batches)

    network.eval()
    fresh = (_draw(teacher, sampler, rng) for _ in range(THRESHOLD_BATCHES))
    peaks = np.concatenate([_peaks_in_candidates(network, strips) for strips in fresh])
    if len(peaks) < MIN_CANDIDATES:
        return None
    output_layer = network.last_layer()
    output_layer[-1] -= np.quantile(peaks, 1 - PASSED_SHARE) - THRESHOLD_MARGIN
    return FirstPass(network.onnx(), output_layer)


def _draw(teacher: Teacher, sampler: BatchSampler, rng: np.random.Generator) -> _Strips:
    clips = rng.permutation(sampler.draw().images)
    count, images, frames, bands = clips.shape
    strips = count // JOINED_CLIPS
    clips = clips[: strips * JOINED_CLIPS, :, : frames // 2 * 2]
    joined = clips.reshape(strips, JOINED_CLIPS, images, -1, bands).swapaxes(1, 2)
    joined = joined.reshape(strips, images, -1, bands)
    hidden = teacher.hidden(joined).reshape(len(clips), frames // 2, -1)
    posteriors = CHAIN.posteriors(teacher.emissions(hidden))
    return _Strips(
        images=joined,
        in_call=posteriors.states[1:-1].sum(axis=0).T.reshape(strips, JOINED_CLIPS, -1),
        logits=teacher.logit(posteriors.log_likelihood).reshape(strips, JOINED_CLIPS),
    )


def _peaks_in_candidates(network: FirstPassNetwork, strips: _Strips) -> Floats:
    """Return the first pass's highest output within each sound that a scan would consider."""
    with torch.no_grad():
        outputs = network(torch.from_numpy(strips.images)).numpy()
    per_step = np.repeat(outputs, FRAMES_PER_OUTPUT // 2, axis=1).reshape(strips.in_call.shape)
    # A call whose place is wholly uncertain has no step that is likely to be in it.
    floors = np.minimum(IN_CALL, strips.in_call.max(axis=2, keepdims=True))
    peaks = np.where(strips.in_call >= floors, per_step, -np.inf).max(axis=2)
    return np.asarray(peaks[strips.logits > FAINTEST_LOGIT])
