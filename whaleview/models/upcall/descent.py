"""Gradient descent for the network. The HMM engine supplies the gradient at the emissions."""

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from whaleview.base.arrays import Floats, sigmoid
from whaleview.dsp.equalised import EqualisedFrontEnd
from whaleview.models.scorer import TrainingMonitor, TrainingSet
from whaleview.models.upcall.examples import CLIPS, Examples, TrainingBatch
from whaleview.models.upcall.network import Network
from whaleview.models.upcall.objective import loss_gradient
from whaleview.models.upcall.options import UpcallOptions
from whaleview.models.upcall.states import CHAIN, with_background

STRIP_CLIPS = 4
# After this share of the steps, the averaged network's opinion takes this share of each clip's
# target. That keeps the network from learning wrong labels by heart.
TEACHER_FROM, TEACHER_SHARE = 0.25, 0.5


def descend(
    front_end: EqualisedFrontEnd,
    options: UpcallOptions,
    training_set: TrainingSet,
    seed: int,
    monitor: TrainingMonitor,
) -> Network:
    """Train, and return the running average of the weights, which generalises better."""
    torch.manual_seed(seed)
    network = Network(len(front_end.frame_samples) + 1, front_end.filters, options.width)
    examples = Examples(front_end, training_set, np.random.default_rng(seed))
    steps = max(20, round(options.epochs * len(training_set.clips) / CLIPS))
    prior_logit = float(np.log(training_set.labels.mean() / (1 - training_set.labels.mean())))
    losses = []
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.6, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, steps + 1, pct_start=0.15)
    moving_average = get_ema_multi_avg_fn(max(0.0, 1 - 80 / steps))  # type: ignore[no-untyped-call]
    average = AveragedModel(network, multi_avg_fn=moving_average, use_buffers=True)
    for step in range(steps):
        batch = examples.draw()
        targets = batch.labels.copy()
        if step > steps * TEACHER_FROM:
            opinion = _opinion(average.module, batch.images[:CLIPS], prior_logit)
            targets[:CLIPS] += TEACHER_SHARE * (opinion - targets[:CLIPS])
        scores = _scores(network, batch, joined=step % 4 == 0)
        gradient, errors, loss = loss_gradient(
            scores.detach().numpy(),
            targets,
            batch.weights,
            prior_logit,
            batch.bounds_s / front_end.step_s,
        )
        examples.learn(errors)
        optimiser.zero_grad()
        scores.backward(torch.from_numpy(gradient))  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        schedule.step()
        if step % 4 == 0:
            average.update_parameters(network)
        losses.append(loss)
        monitor.progress("Training the network", step / steps)
        if len(losses) % 20 == 0:
            monitor.curve("network", step, -float(np.mean(losses[-20:])))
    network.load_state_dict(average.module.state_dict())
    return network.eval()


def _opinion(teacher: torch.nn.Module, images: Floats, prior_logit: float) -> Floats:
    with torch.no_grad():
        scores = teacher.eval()(
            torch.from_numpy(images).contiguous(memory_format=torch.channels_last)
        )
    return sigmoid(CHAIN.log_likelihood(with_background(scores.numpy())) + prior_logit)


def _scores(network: Network, batch: TrainingBatch, joined: bool) -> torch.Tensor:
    """Joining clips end to end teaches the network to work without a clip's edges in view."""
    count, images, frames, bands = batch.images.shape
    size = int(np.gcd(count, STRIP_CLIPS)) if joined and frames % 2 == 0 else 1
    order = torch.randperm(count)
    strips = torch.from_numpy(batch.images)[order].permute(0, 2, 3, 1).contiguous()
    strips = strips.reshape(count // size, size * frames, bands, images).permute(0, 3, 1, 2)
    scores: torch.Tensor = network(strips).reshape(count, frames // 2, -1)
    return scores[order.argsort()]
