"""Graph algorithms whose size grows with the GPUs that the job was given."""

import os
from collections import Counter

import pytest

GPUS = int(os.environ["GPUS"])
NODES = 10_000 * GPUS


def neighbours(node):
    return (node + 1) % NODES, node * 2 % NODES


def test_bfs():
    seen = frontier = {0}
    while frontier := {other for node in frontier for other in neighbours(node)} - seen:
        seen |= frontier
    assert len(seen) == NODES


@pytest.mark.skipif(GPUS < 4, reason="needs four GPUs")
def test_degrees():
    degrees = Counter(other for node in range(NODES) for other in neighbours(node))
    assert degrees.total() == 2 * NODES
