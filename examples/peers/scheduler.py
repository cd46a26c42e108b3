"""A small fair scheduler. Its tasks are generators, and the one with the least virtual runtime runs next.

crawlbench priority --suite --peer 'mine=python3 examples/peers/scheduler.py {nices} {seconds} {delay_us}'
"""

import heapq
import sys
from time import perf_counter

# Linux's weights, from nice -20 to 19.
WEIGHTS = [
    88761, 71755, 56483, 46273, 36291, 29154, 23254, 18705, 14949, 11916,
    9548, 7620, 6100, 4904, 3906, 3121, 2501, 1991, 1586, 1277,
    1024, 820, 655, 526, 423, 335, 272, 215, 172, 137,
    110, 87, 70, 56, 45, 36, 29, 23, 18, 15,
]

nices = [int(nice) for nice in sys.argv[1].split(",")]
seconds, delay = float(sys.argv[2]), float(sys.argv[3]) / 1e6


def always_ready(blocks_for):
    while True:
        until = perf_counter() + blocks_for
        while perf_counter() < until:
            pass
        yield


tasks = [always_ready(delay if index == 0 else 0) for index in range(len(nices))]
polls, used = [0] * len(tasks), [0.0] * len(tasks)
ready = [(0.0, index) for index in range(len(tasks))]  # (virtual runtime, task)

end = perf_counter() + seconds
while (started := perf_counter()) < end:
    virtual_runtime, index = ready[0]
    next(tasks[index])
    took = perf_counter() - started
    polls[index] += 1
    used[index] += took
    # A heavy task's virtual runtime grows slowly, so its turn comes more often.
    heapq.heapreplace(ready, (virtual_runtime + took / WEIGHTS[nices[index] + 20], index))

print("task,polls,cpu_ms")
for index in range(len(tasks)):
    print(f"{index + 1},{polls[index]},{used[index] * 1000:.3f}")
