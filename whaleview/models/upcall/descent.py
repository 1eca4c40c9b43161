"""Gradient descent for the network. The HMM engine supplies the gradient at the emissions."""

import math

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from whaleview.base.arrays import Floats, sigmoid
from whaleview.dsp.equalised import EqualisedFrontEnd
from whaleview.models.cost import check_cost
from whaleview.models.scorer import TrainingMonitor, TrainingSet
from whaleview.models.upcall.cost import network_cost
from whaleview.models.upcall.examples import CLIPS, BatchSampler, TrainingBatch
from whaleview.models.upcall.network import HIDDEN, Network
from whaleview.models.upcall.objective import loss_gradient
from whaleview.models.upcall.options import UpcallOptions
from whaleview.models.upcall.states import CHAIN, with_background

# In one step of every `JOIN_EVERY`, the clips are joined end to end in groups of `JOINED_CLIPS`.
JOIN_EVERY = 4
JOINED_CLIPS = 4
AVERAGE_EVERY = 4
REPORT_EVERY = 20
# The teacher is the running average of the network. After `TEACHER_FROM` of the steps, its
# prediction makes up `TEACHER_SHARE` of each clip's target, so that wrong labels are not memorised.
TEACHER_FROM = 0.25
TEACHER_SHARE = 0.5


def descend(
    front_end: EqualisedFrontEnd,
    options: UpcallOptions,
    training_set: TrainingSet,
    seed: int,
    monitor: TrainingMonitor,
) -> Network:
    """Train a network, and return the running average of its weights, which generalises better."""
    torch.manual_seed(seed)
    network = Network(len(front_end.frame_samples) + 1, front_end.filters, options.width)
    window_samples = training_set.clips.shape[1]
    check_cost(network_cost(front_end, network.eval().onnx(), HIDDEN, window_samples))
    network.train()

    sampler = BatchSampler(front_end, training_set, np.random.default_rng(seed))
    steps = max(20, round(options.epochs * len(training_set.clips) / CLIPS))
    call_share = training_set.labels.mean()
    prior_logit = float(np.log(call_share / (1 - call_share)))
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.6, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, max_lr=4e-3, total_steps=steps + 1, pct_start=0.15
    )
    moving_average = get_ema_multi_avg_fn(max(0.0, 1 - 80 / steps))  # type: ignore[no-untyped-call]
    average = AveragedModel(network, multi_avg_fn=moving_average, use_buffers=True)
    losses = []
    for step in range(steps):
        batch = sampler.draw()
        targets = batch.labels.copy()
        if step > steps * TEACHER_FROM:
            predicted = _probabilities(average.module, batch.images[:CLIPS], prior_logit)
            targets[:CLIPS] += TEACHER_SHARE * (predicted - targets[:CLIPS])
        scores = _call_scores(network, batch, joined=step % JOIN_EVERY == 0)
        gradient, errors, loss = loss_gradient(
            scores.detach().numpy(),
            labels=targets,
            weights=batch.weights,
            prior_logit=prior_logit,
            bounds=batch.bounds_s / front_end.step_s,
        )
        sampler.record_errors(errors)
        optimiser.zero_grad()
        scores.backward(torch.from_numpy(gradient))  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        schedule.step()
        if step % AVERAGE_EVERY == 0:
            average.update_parameters(network)
        losses.append(loss)
        monitor.progress("Training the network", step / steps)
        if len(losses) % REPORT_EVERY == 0:
            monitor.curve("network", step, -float(np.mean(losses[-REPORT_EVERY:])))
    network.load_state_dict(average.module.state_dict())
    return network.eval()


def _probabilities(teacher: torch.nn.Module, images: Floats, prior_logit: float) -> Floats:
    """Compute the teacher's probability of a call for each clip."""
    inputs = torch.from_numpy(images).contiguous(memory_format=torch.channels_last)
    with torch.no_grad():
        scores = teacher.eval()(inputs)
    return sigmoid(CHAIN.log_likelihood(with_background(scores.numpy())) + prior_logit)


def _call_scores(network: Network, batch: TrainingBatch, joined: bool) -> torch.Tensor:
    """Run the network on a batch. The result is (clips, frames / 2, call states).

    Joining the clips end to end trains the network for recordings, which have no clip edges.
    """
    count, images, frames, bands = batch.images.shape
    clips_per_strip = 1
    if joined and frames % 2 == 0:
        clips_per_strip = math.gcd(count, JOINED_CLIPS)
    order = torch.randperm(count)
    strips = torch.from_numpy(batch.images)[order].permute(0, 2, 3, 1).contiguous()
    strips = strips.reshape(-1, clips_per_strip * frames, bands, images).permute(0, 3, 1, 2)
    scores: torch.Tensor = network(strips).reshape(count, frames // 2, -1)
    return scores[order.argsort()]
