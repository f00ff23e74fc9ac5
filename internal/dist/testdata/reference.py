"""Writes reference.csv: tail areas by numerical integration in 50 digits (mpmath).

Each row is a distribution, its degrees of freedom, a float64 point, and the area of one tail there.
"""
from mpmath import mp, mpf, exp, log, log1p, loggamma, quad, sqrt, nstr
from scipy import stats

mp.dps = 50


def area(log_density, x, upper, width):
    """Integrates over s = ln x, in pieces that grow away from the point."""
    s, sign = log(mpf(x)), 1 if upper else -1
    top = log_density(s)
    slope = abs(mp.diff(log_density, s))
    step, edges = 1 / (slope + 1 / width), [mpf(0)]
    while log_density(s + sign * edges[-1]) > top - 90:
        edges.append(edges[-1] * 1.5 + step)
    return quad(lambda d: exp(log_density(s + sign * d) - top), edges) * exp(top)


def chi2(df):
    a = mpf(df) / 2
    c = loggamma(a) + a * log(2)
    return lambda s: a * s - exp(s) / 2 - c


def f(df1, df2):
    a, b = mpf(df1) / 2, mpf(df2) / 2
    c = loggamma(a) + loggamma(b) - loggamma(a + b)
    return lambda s: a * (s + log(a / b)) - (a + b) * log1p(exp(s) * a / b) - c


def row(name, df1, df2, x, p):
    if p > 1e-305:
        print(name, df1, df2, repr(float(x)), nstr(p, 17), sep=",")


AREAS = [0.45, 0.1, 0.025, 1e-5, 1e-20, 1e-100, 1e-300]
with open("reference.csv", "w") as out:
    import sys
    sys.stdout = out
    for df in [1, 2, 3, 7, 30, 100, 1234, 1e5, 1e7, 3e7, 1e9]:
        for p in AREAS:
            t = stats.t.isf(p / 2, df) if df > 7 or p > 1e-30 else p ** (-1 / df)
            if 0 < t < float("inf"):
                row("t", df, 0, t, area(f(1, df), mpf(t) ** 2, True, 1))
            for name, x in [("above", stats.chi2.isf(p, df)), ("below", stats.chi2.ppf(p, df))]:
                if x > 1e-305:
                    row(name, df, 0, x, area(chi2(df), x, name == "above", 1 / sqrt(df)))
    for p in AREAS:
        z = stats.norm.isf(p / 2)
        row("t", "Inf", 0, z, mp.erfc(mpf(z) / sqrt(2)))
    for df1, df2 in [(1, 1), (2, 5), (10, 3), (7, 100), (500, 2e4), (3, 1e9), (1e9, 4), (1e6, 1e6), (1e9, 1e9)]:
        width = sqrt(2 / mpf(df1) + 2 / mpf(df2))
        for k in [-1, 0, 0.5, 2, 6, 20, 35]:
            x = float(exp(k * width))
            row("f", df1, df2, x, area(f(df1, df2), x, True, width))
