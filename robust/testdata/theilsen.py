# Writes theilsen.json: python theilsen.py > theilsen.json
import json

import numpy as np
from scipy import stats

rng = np.random.default_rng(1)
levels = [0.5, 0.83, 0.95, 0.99]
cases = []
for n, x_digits, y_digits in [(8, 4, 4), (31, 4, 4), (40, 0, 4), (40, 4, 0), (25, 0, 0), (150, 1, 1)]:
    x = np.round(rng.uniform(0, 20, n), x_digits)
    y = np.round(0.3 * x + 2 * rng.standard_t(3, n), y_digits)
    fits = [stats.theilslopes(y, x, level, method="joint") for level in levels]
    cases.append({
        "X": list(x), "Y": list(y), "Levels": levels,
        "Slope": fits[0].slope, "Intercept": fits[0].intercept,
        "Lo": [f.low_slope for f in fits], "Hi": [f.high_slope for f in fits],
        "P": stats.kendalltau(x, y, method="asymptotic").pvalue,
    })
print("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]")
