"""The Python side of the benchmark. peer.go describes the protocol. The last column is y."""
import json
import sys
import time

import numpy as np
from scipy import linalg


def dgels(x, y):
    a, b = x.copy(order="F"), y.copy()  # the copies that dgels overwrites are not timed
    work = int(linalg.lapack.dgels_lwork(*a.shape, 1)[0])
    return lambda: linalg.lapack.dgels(a, b, lwork=work, overwrite_a=True, overwrite_b=True)[1][: a.shape[1]]


def cholesky(x, y):
    return lambda: linalg.cho_solve(linalg.cho_factor(x.T @ x, check_finite=False), x.T @ y, check_finite=False)


def rolling(x, y, size):
    from statsmodels.regression.rolling import RollingOLS

    return lambda: RollingOLS(y, x, window=int(size)).fit().params[-1]


print("[]", flush=True)
for line in sys.stdin.buffer:
    name, *arguments = line.decode().split()
    if name == "load":
        rows, columns = map(int, arguments)
        table = np.frombuffer(sys.stdin.buffer.read(8 * rows * columns), "<f8").reshape(columns, rows).copy().T
        continue
    times, spent = [], time.perf_counter()
    while time.perf_counter() - spent < 0.06:
        run = globals()[name](table[:, :-1], table[:, -1], *arguments)
        start = time.perf_counter()
        results = run()
        times.append(time.perf_counter() - start)
    print(json.dumps([np.median(times), *map(float, results)]), flush=True)
