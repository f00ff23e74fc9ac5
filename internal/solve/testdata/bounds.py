"""Writes bounds.json: generated problems, and the answers of scipy's nnls and lsq_linear."""
import json

import numpy as np
from scipy.optimize import lsq_linear, nnls

rng = np.random.default_rng(3)
cases = []
for k in range(16):
    rows, columns = [(6, 2), (12, 3), (20, 6), (25, 12)][k % 4]
    a = np.round(rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1)) * (k % 3), 2)
    if k % 5 < 2:
        a[:, k % columns] = 1
    y = np.round(a @ rng.normal(size=columns) + rng.normal(size=rows), 2)
    case = {"Rows": a.tolist(), "Y": y.tolist(), "Lower": [0] * columns, "Coef": nnls(a, y)[0].tolist()}
    if k >= 8:
        lower, upper = np.round(-rng.uniform(size=columns), 2), np.round(rng.uniform(size=columns), 2)
        case.update(Lower=lower.tolist(), Upper=upper.tolist(), Coef=lsq_linear(a, y, (lower, upper), method="bvls", tol=1e-15).x.tolist())
    cases.append(case)
with open("bounds.json", "w") as out:
    json.dump(cases, out, separators=(",", ":"))
