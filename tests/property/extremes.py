"""Calls that no model expects. Each must end with a status, and within its buffers."""

import re

import numpy as np
from machines import Call, Failure

BAD_DIMENSION, LAST_STATUS = 1, 4
CALLS_IN_BOUNDS = 4


def extreme_numbers(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        return np.array([np.nan, np.inf, -np.inf, info.max, info.min, info.tiny / 4, 0, -1], dtype)
    info = np.iinfo(dtype)
    wrapped = np.array([0, -1, 1, 8, 64, 2**31, -(2**31) - 1, 2**32]).astype(dtype)
    return np.append(wrapped, np.array([info.min, info.max], dtype))


def extreme_input(rng, x, sizes):
    """Some inputs stay tame, so that one bad index does not keep all the rest from running."""
    tame = np.append(x.arrays[0], np.zeros(1, x.dtype))
    numbers = extreme_numbers(x.dtype) if rng.random() < 0.6 else tame
    return rng.choice(numbers, [sizes.get(n, n) for n in x.shape])


def largest_outputs(case, header):
    counts = re.findall(r"_V\d+_COUNT (\d+)", header)[len(case.inputs) :]
    return [np.zeros(int(n), y.dtype) for y, n in zip(case.outputs, counts, strict=True)]


def extreme_calls(seed, case, bounds, header):
    """`bounds` has the least and the greatest of each run-time size."""
    rng, names = np.random.default_rng(seed), case.dimensions
    rooms, calls = largest_outputs(case, header), []
    for k in range(CALLS_IN_BOUNDS):
        sizes = {n: int(rng.choice([*bounds[n], n[0]] if k else n[:1])) for n in bounds}
        inputs = [np.asarray(extreme_input(rng, x, sizes)) for x in case.inputs]
        calls.append(Call({names[n]: size for n, size in sizes.items()}, inputs, rooms))
    for size, (low, high) in bounds.items():
        outside = int(rng.choice([low - 1, high + 1, -(2**31), 2**31 - 1]))
        calls.append(Call(calls[0].dims | {names[size]: outside}, calls[0].inputs, rooms))
    return calls


def check_statuses(calls, results):
    for k, (call, result) in enumerate(zip(calls, results, strict=True)):
        allowed = range(LAST_STATUS + 1) if k < CALLS_IN_BOUNDS else [BAD_DIMENSION]
        if result.status not in allowed:
            raise Failure("status", f"the dimensions {call.dims} give status {result.status}")
