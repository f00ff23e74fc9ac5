"""Writes mle.json: samples of each family, seen in several ways, and their maxima by Newton's method in 40 digits."""
import json
import multiprocessing

import mpmath as mp
import numpy as np
from scipy import optimize, stats

mp.mp.dps = 40
inf = float("inf")


def student_cdf(x, df, m, s):
    z = (x - m) / s
    tail = mp.betainc(df / 2, 0.5, 0, df / (df + z * z), regularized=True) / 2
    return tail if z < 0 else 1 - tail


def gev_level(x, m, s, xi):
    return max(1 + xi * (x - m) / s, mp.mpf(10) ** -300) ** (-1 / xi)


# The distribution to draw from, the start, the density and the CDF.
FAMILIES = {
    "normal": (stats.norm(3, 2), [3, 2], mp.npdf, mp.ncdf),
    "log-normal": (stats.lognorm(0.7, scale=4), [1.4, 0.7], lambda x, m, s: mp.npdf(mp.log(x), m, s) / x, lambda x, m, s: mp.ncdf(mp.log(x), m, s)),
    "exponential": (stats.expon(scale=5), [0.2], lambda x, r: r * mp.exp(-r * x), lambda x, r: -mp.expm1(-r * x)),
    "gamma": (stats.gamma(2.5, scale=3), [2.5, 3], lambda x, k, s: (x / s) ** k * mp.exp(-x / s) / x / mp.gamma(k), lambda x, k, s: mp.gammainc(k, 0, x / s, regularized=True)),
    "Weibull": (stats.weibull_min(1.6, scale=7), [1.6, 7], lambda x, k, s: k / x * (x / s) ** k * mp.exp(-((x / s) ** k)), lambda x, k, s: -mp.expm1(-((x / s) ** k))),
    "beta": (stats.beta(2, 5), [2, 5], lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1) / mp.beta(a, b), lambda x, a, b: mp.betainc(a, b, 0, x, regularized=True)),
    "Student t": (stats.t(1.5, 3, 2), [1.5, 3, 2], lambda x, df, m, s: (1 + ((x - m) / s) ** 2 / df) ** (-(df + 1) / 2) / (s * mp.sqrt(df) * mp.beta(df / 2, 0.5)), student_cdf),
    "GEV": (stats.genextreme(-0.2, 3, 2), [3, 2, 0.2], lambda x, m, s, xi: gev_level(x, m, s, xi) ** (1 + xi) * mp.exp(-gev_level(x, m, s, xi)) / s, lambda x, *b: mp.exp(-gev_level(x, *b))),
    "Poisson": (stats.poisson(9), [9], lambda x, r: r**x * mp.exp(-r) / mp.factorial(x), lambda x, r: mp.gammainc(mp.floor(x) + 1, r, mp.inf, regularized=True)),
    "negative binomial": (stats.nbinom(3, 0.2), [3, 12], lambda x, r, m: mp.binomial(x + r - 1, x) * (r / (r + m)) ** r * (m / (r + m)) ** x,
                          lambda x, r, m: mp.betainc(r, mp.floor(x) + 1, 0, r / (r + m), regularized=True)),
}


def case(job):
    name, way = job
    law, start, density, cdf = FAMILIES[name]
    step = 1 if name in ("Poisson", "negative binomial") else 0  # from an end that is included to one that is not
    rng = np.random.default_rng(1)
    x = np.round(law.rvs({"buckets": 2000, "truncated": 90}.get(way, 40), random_state=rng), 5).astype(float)
    out = {"family": name, "way": way}
    rows = [(v, v, 1) for v in x]  # lo, hi, count; equal ends are exact
    if way == "censored":
        limit = rng.choice(np.round(law.ppf([0.6, 0.8, 0.97]), 3), len(x))
        out["running"] = (x > limit).tolist()
        x = np.minimum(x, limit)
        rows = [(v, inf if r else v, 1) for v, r in zip(x, out["running"])]
    elif way == "buckets":
        edges = [-inf, *np.unique(np.round(law.ppf([0.05, 0.2, 0.5, 0.7, 0.9, 0.99]), 3)), inf]
        out["counts"] = [int(np.sum((x > a) & (x <= b))) for a, b in zip(edges, edges[1:])]
        rows, x, out["upper"] = list(zip(edges, edges[1:], out["counts"])), np.array(edges[:-1]) + step, edges[1:]
    elif way == "truncated":
        lo, hi = out["window"] = np.round(law.ppf([0.05, 0.98]), 3).tolist()
        x = x[(x >= lo) & (x <= hi)]
        rows = [(v, v, 1) for v in x] + [(lo - step, hi, -len(x))]

    def below(v, b):
        return 0 if v == -inf else 1 if v == inf else cdf(mp.mpf(v), *b)

    def log_lik(*b):
        return mp.fsum(n * mp.log(density(mp.mpf(lo), *b) if lo == hi else below(hi, b) - below(lo, b)) for lo, hi, n in rows)

    def loss(b):
        v = log_lik(*map(mp.mpf, b))
        return float(-v) if mp.im(v) == 0 else inf

    b, p = mp.matrix(optimize.minimize(loss, start, method="Nelder-Mead").x.tolist()), len(start)
    order = lambda *which: tuple(which.count(j) for j in range(p))
    for _ in range(4):
        information = -mp.matrix([[mp.diff(log_lik, tuple(b), order(i, j)) for j in range(p)] for i in range(p)])
        b += mp.lu_solve(information, mp.matrix([mp.diff(log_lik, tuple(b), order(j)) for j in range(p)]))
    at = mp.mpf(float(np.round(law.ppf(0.3), 3)))
    text = lambda values: [v if np.isfinite(v) else "Inf" if v > 0 else "-Inf" for v in map(float, values)]
    if "upper" in out:
        out["upper"] = text(out["upper"])
    return {**out, "x": text(x), "coef": text(b), "stdErr": text(mp.sqrt((information**-1)[j, j]) for j in range(p)), "logLik": float(log_lik(*b)),
            "at": float(at), "density": float(density(at, *b)), "cdf": float(cdf(at, *b))}


if __name__ == "__main__":
    with multiprocessing.Pool() as pool, open("mle.json", "w") as file:
        cases = pool.map(case, [(name, way) for name in FAMILIES for way in ("exact", "censored", "buckets", "truncated")], 1)
        file.write("[\n" + ",\n".join(json.dumps(c, separators=(",", ":")) for c in cases) + "\n]\n")
