"""Cutting a sequence into stretches of like distribution: kernel change point detection.

The kernel is a mix of Laplace kernels. It is bounded, so an outlier weighs no more than any other
point. Each point becomes a short vector of Fourier features whose dot products approximate it,
which makes the cost of any stretch a difference of running sums, and the whole about linear.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from perftrail.analysis.noise import Floats

Merit = Callable[[int, int, int, Callable[[float], float]], float]
"""Of a start, a cut, an end, and the cut's gain once a given shift is taken out of its right."""

SHORTEST = 3
_WIDTHS = (1, 3, 9)
"""Of the kernels, in units of the noise."""
_FEW, _MANY = 4, 16
"""Frequencies for each kernel: to find candidates, and to judge them."""


def partition(scaled: Floats, penalty: float, merit: Merit) -> list[int]:
    """The first index of each stretch but the first. `scaled` is in units of the noise.

    Optimal partitioning under the lenient `penalty` proposes cuts. The weakest then goes, and its
    neighbours move to their best places, until the `merit` of each is at least 1.
    """
    if len(scaled) < 2 * SHORTEST:
        return []
    if not (candidates := _candidates(_running_sums(scaled, _FEW), penalty)):
        return []
    sums = _running_sums(scaled, _MANY)
    bounds = [0, *_best_of(candidates, sums, penalty), len(scaled)]
    merits = [np.inf] * len(bounds)

    def settle(at: int) -> None:
        if 0 < at < len(bounds) - 1:
            start, end = bounds[at - 1], bounds[at + 1]
            bounds[at] = cut = _best_cut(sums, start, end)
            merits[at] = merit(start, cut, end, partial(_gain, sums, start, cut, end))

    for at in range(len(bounds)):
        settle(at)
    while min(merits) < 1:
        weakest = merits.index(min(merits))
        del bounds[weakest], merits[weakest]
        settle(weakest - 1)
        settle(weakest)
    return bounds[1:-1]


@cache
def _frequencies(each: int) -> Floats:
    """In turns. A Laplace kernel's spectrum is a Cauchy distribution: these are its quantiles."""
    count = len(_WIDTHS) * each
    quantiles = np.tan((np.arange(count) + 0.5) / count * np.pi / 2)
    return np.asarray(quantiles / np.resize(_WIDTHS, count) / (2 * np.pi))


def _running_sums(scaled: Floats, each: int) -> Floats:
    turns = np.multiply.outer(scaled, _frequencies(each))
    angles = (turns - np.rint(turns)).astype(np.float32) * np.float32(2 * np.pi)  # a fast cosine
    count = turns.shape[1]
    sums = np.zeros((len(scaled) + 1, 2 * count))
    sums[1:, :count], sums[1:, count:] = np.cos(angles), np.sin(angles)
    sums *= count**-0.5
    return np.cumsum(sums, axis=0, out=sums)


def _gains(sums: Floats, cuts: NDArray[np.intp], width: int) -> Floats:
    """By how much each cut lowers the cost of the `width` points on either side of it."""
    left, right = np.minimum(cuts, width), np.minimum(len(sums) - 1 - cuts, width)
    first, whole = sums[cuts - left], left + right
    apart = sums[cuts] - first - (sums[cuts + right] - first) * (left / whole)[:, None]
    return np.asarray(np.einsum("ij,ij->i", apart, apart) * whole / (left * right))


def _candidates(sums: Floats, least_gain: float) -> list[int]:
    """Where two neighbouring windows differ most, for windows of every size."""
    count, found, width = len(sums) - 1, set[int](), 2 * SHORTEST
    while True:
        stride = max(1, width // 18)  # a cut moves to its best place later
        cuts = np.arange(SHORTEST, count - SHORTEST + 1, stride)
        gains = _gains(sums, cuts, width)
        if gains.max() > least_gain:
            step = width // 2 // stride
            blocks = np.append(gains, np.zeros(-len(gains) % step)).reshape(-1, step)
            peaks = blocks.argmax(axis=1) + step * np.arange(len(blocks))
            found.update(cuts[peaks[gains[peaks] > least_gain]].tolist())
        if width >= count / 2:
            return sorted(found)
        width *= 3


def _best_of(candidates: list[int], sums: Floats, penalty: float) -> list[int]:
    """Optimal partitioning over the candidates, with the pruning of PELT."""
    if not candidates:
        return []
    places = np.array([0, *candidates, len(sums) - 1])
    at_places, scores = sums[places], np.zeros(len(places))
    previous, active = [0] * len(places), np.array([0])
    for end in range(1, len(places)):
        totals, lengths = at_places[end] - at_places[active], places[end] - places[active]
        reached = scores[active] + np.einsum("ij,ij->i", totals, totals) / lengths
        best = int(np.where(lengths >= SHORTEST, reached, -np.inf).argmax())
        scores[end], previous[end] = reached[best] - penalty, int(active[best])
        active = np.append(active[(reached >= scores[end] - penalty) | (lengths < SHORTEST)], end)
    cuts, end = [], previous[-1]
    while end:
        cuts.append(int(places[end]))
        end = previous[end]
    return cuts[::-1]


def _best_cut(sums: Floats, start: int, end: int) -> int:
    left = np.arange(SHORTEST, end - start - SHORTEST + 1)
    inner, whole = (
        sums[start + SHORTEST : end - SHORTEST + 1] - sums[start],
        sums[end] - sums[start],
    )
    share, count = left / (end - start), end - start
    apart = np.einsum("ij,ij->i", inner, inner) - share * (
        2 * inner @ whole - share * (whole @ whole)
    )
    return start + int(left[(apart / (left * (count - left))).argmax()])


def _gain(sums: Floats, start: int, cut: int, end: int, shift: float) -> float:
    """Shifting a point turns each of its pairs of cosine and sine."""
    means = ((sums[b] - sums[a]) / (b - a) for a, b in ((start, cut), (cut, end)))
    left, right = (mean[: len(mean) // 2] + 1j * mean[len(mean) // 2 :] for mean in means)
    apart = left - right * np.exp(-2j * np.pi * shift * _frequencies(_MANY))
    return float(np.vdot(apart, apart).real * (cut - start) * (end - cut) / (end - start))
