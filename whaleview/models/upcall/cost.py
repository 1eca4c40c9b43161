"""Estimating the memory and time that a network model needs."""

from whaleview.base.errors import require
from whaleview.dsp.equalised import EqualisedFrontEnd
from whaleview.models.chain import chain_cost
from whaleview.models.cost import Cost, filter_bank_cost
from whaleview.models.upcall.first_pass import FRAMES_PER_OUTPUT, FirstPass
from whaleview.models.upcall.runtime import clips_per_run
from whaleview.models.upcall.states import CALL_STATES, CHAIN
from whaleview.models.upcall.strips import PADDED_STRIP_FRAMES, STRIP_FRAMES, front_end_reach


def network_cost(
    front_end: EqualisedFrontEnd, network: bytes, hidden_units: int, window_samples: int
) -> Cost:
    """Check the network, and estimate the larger of one batch of windows and one strip of a scan.

    The network must give `hidden_units` values for every two frames.
    """
    from whaleview.models.upcall.graph import MISFIT, graph_cost

    window_frames = window_samples // front_end.hop_samples
    require(
        window_frames >= 2 * CALL_STATES,
        f"The window is too short for the network: it must hold {2 * CALL_STATES} hops or more.",
    )
    images = len(front_end.frame_samples) + 1
    costs = []
    for frames in (window_frames, PADDED_STRIP_FRAMES):
        clips = clips_per_run(frames)
        cost, output_shape = graph_cost(network, (clips, images, frames, front_end.filters))
        require(
            output_shape == (clips, hidden_units, frames // 2, 1),
            f"{MISFIT}: it must give {hidden_units} values for every two frames.",
        )
        costs.append(cost)

    total = Cost(
        memory_bytes=max(cost.memory_bytes for cost in costs),
        operations=max(cost.operations for cost in costs),
    )
    longest = max(window_frames, STRIP_FRAMES + 2 * front_end_reach(front_end))
    for frame_samples in front_end.frame_samples:
        total += filter_bank_cost(longest, frame_samples, front_end.filters)
    return total + chain_cost(window_frames // 2, CHAIN.states)


def first_pass_cost(front_end: EqualisedFrontEnd, first_pass: FirstPass) -> Cost:
    """Check a first pass's network, and estimate one strip of a scan."""
    from whaleview.models.upcall.graph import MISFIT, graph_cost

    images = len(front_end.frame_samples) + 1
    input_shape = (1, images, PADDED_STRIP_FRAMES, front_end.filters)
    cost, output_shape = graph_cost(first_pass.network, input_shape)
    hidden_units = len(first_pass.output_layer) - 1
    require(
        output_shape == (1, hidden_units, PADDED_STRIP_FRAMES // FRAMES_PER_OUTPUT, 1),
        f"{MISFIT}: its first pass must give {hidden_units} values for every four frames.",
    )
    return cost
