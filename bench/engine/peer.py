"""One peer on one workload. It warms up, says so, and then times each request that it reads.

Usage: peer.py PEER WORK WIDTH HEIGHT THREADS INPUT OUTPUT. INPUT holds frames back to back; OUTPUT gets the first result.
"""
import json
import statistics
import sys
import time

import numpy as np

peer, work, width, height, threads, source, target = sys.argv[1:]
width, height = int(width), int(height)
shape, dtype = {
    "classic": ((height * 3 // 2, width), np.uint8),
    "rotate": ((height, width), np.uint16),
    "fft": ((height, width), np.uint8),
}.get(work, ((height, width, 3), np.uint8))
frames = np.fromfile(source, dtype).reshape(-1, *shape)

if peer.startswith("torch"):
    from torch_peer import prepare
else:
    from opencv_peer import prepare
first, modes = prepare(work, frames, int(threads), peer)
np.ascontiguousarray(first).tofile(target)


def milliseconds(run):
    """`run(count)` works through that many frames and waits for the last. The median of 15 rounds, a frame."""
    start = time.perf_counter()
    run(len(frames))
    count = len(frames) * max(1, int(0.02 / (time.perf_counter() - start)))
    rounds = []
    for _ in range(15):
        start = time.perf_counter()
        run(count)
        rounds.append((time.perf_counter() - start) * 1000 / count)
    return statistics.median(rounds)


print(json.dumps(list(modes)), flush=True)
for line in sys.stdin:
    print(min(milliseconds(run) for run in modes[line.strip()]), flush=True)
