"""The Python side of the benchmark. peer.go describes the protocol. The last column is y."""
import json
import os
import pathlib
import re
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


def harmonics(x, y):
    def fit():
        t = x[:, 0]
        angle = 2 * np.pi * (t % 86400) / 86400
        waves = [f(k * angle) for k in range(1, 6) for f in (np.sin, np.cos)]
        return np.linalg.lstsq(np.column_stack([np.ones_like(t), (t - t.mean()) / t.std(), *waves]), y)[0][2:]

    return fit


def spline(x, y, df):
    from scipy.interpolate import make_lsq_spline

    order = np.argsort(x[:, 0])  # scipy needs x in order; neither that nor its knots are timed
    x, y = x[order, 0], y[order]
    knots = np.r_[[x[0]] * 3, np.quantile(x, np.linspace(0, 1, int(df) + 1)), [x[-1]] * 3]
    return lambda: [make_lsq_spline(x, y, knots, method="norm-eq")(5.0)]


def peak(x, y):
    from scipy.optimize import curve_fit

    return lambda: curve_fit(lambda x, a, b, c: a * np.exp(-(((x - b) / c) ** 2) / 2), x[:, 0], y, [2, 0, 1])[0]


def nist(x, y):
    """The 54 runs with MINPACK's Levenberg-Marquardt and tight tolerances. Returns the correct digits of each."""
    from scipy.optimize import least_squares

    runs = []
    for path in sorted(pathlib.Path(os.environ["LSQ_NIST"], "nonlinear").glob("*.json")):
        data = json.loads(path.read_text())
        left, right = data["model"].split("=")
        names = {**vars(np), "y": np.array(data["y"]), **{k: np.array(v) for k, v in zip(["x1", "x2"], data["x"])}}
        names.update(x=names["x1"], response=eval(left, names))
        residuals = eval("lambda b: response - (%s)" % re.sub(r"b(\d)", lambda m: "b[%d]" % (int(m[1]) - 1), right), names)
        runs += [(residuals, data[start], np.array(data["coef"])) for start in ("start1", "start2")]

    def digits(residuals, start, want):
        got = least_squares(residuals, start, method="lm", x_scale="jac", xtol=1e-15, ftol=1e-15, gtol=1e-15, max_nfev=100000).x
        return np.clip(-np.log10(np.max(np.abs(got / want - 1))), 0, 11)

    return lambda: [digits(*run) for run in runs]


def saturation(x, y):
    from scipy.optimize import curve_fit

    return lambda: curve_fit(lambda x, a, b: a * x / (b + x), x[:, 0], y, [1, 1])[0]


def glm(x, y, kind):
    from sklearn import linear_model

    unpenalised = {"C": np.inf} if kind == "LogisticRegression" else {"alpha": 0}
    model = getattr(linear_model, kind)(solver="newton-cholesky", tol=1e-8, fit_intercept=False, **unpenalised)
    x = np.ascontiguousarray(x)
    return lambda: model.fit(x, y).coef_.ravel()


def lbfgs(x, y, penalty):
    from sklearn.linear_model import LogisticRegression

    x = np.ascontiguousarray(x[:, :-1])  # the model brings its own constant, which has no penalty
    return lambda: LogisticRegression(C=1 / float(penalty)).fit(x, y).coef_.ravel()


def negative(x, y):
    from statsmodels.discrete.discrete_model import NegativeBinomial

    return lambda: NegativeBinomial(y, x).fit(disp=0).params[:-1]


def huber(x, y):
    from sklearn.linear_model import HuberRegressor

    return lambda: HuberRegressor(epsilon=1.345, alpha=0, tol=1e-8, fit_intercept=False).fit(x, y).coef_


def gamma(x, y):
    from scipy import stats

    return lambda: stats.gamma.fit(y, floc=0)[::2]


def censored(x, y, family):
    """Returns the first parameter. The location is fitted only for Student's t, and the beta has no scale either."""
    from scipy import stats

    data = stats.CensoredData.right_censored(y, x[:, 0] == 1)
    fixed = {"gamma": {"floc": 0}, "beta": {"floc": 0, "fscale": 1}, "t": {}}[family]
    return lambda: getattr(stats, family).fit(data, **fixed)[:1]


def lasso(x, y):
    from sklearn.linear_model import LassoCV

    return lambda: [LassoCV(cv=10).fit(x, y).alpha_]


def plane(x, y):
    points = np.column_stack([x, y])
    return lambda: np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[1] / np.sqrt(len(y) - 1)


def leverages(x, y):
    inverse = np.linalg.inv(x.T @ x)
    return lambda: np.einsum("ij,ij->i", x @ inverse, x)[:5]


def dgesvx(x, y):
    return lambda: linalg.lapack.dgesvx(x, y[:, None])[7][:, 0]


np.seterr(all="ignore")
print("[]", flush=True)
for line in sys.stdin.buffer:
    name, *arguments = line.decode().split()
    if name == "load":
        rows, columns = map(int, arguments)
        table = np.frombuffer(sys.stdin.buffer.read(8 * rows * columns), "<f8").reshape(columns, rows).copy().T
        continue
    times, spent = [], time.perf_counter()
    while time.perf_counter() - spent < 0.2:
        run = globals()[name](table[:, :-1], table[:, -1], *arguments)
        start = time.perf_counter()
        results = run()
        times.append(time.perf_counter() - start)
    print(json.dumps([min(times), *map(float, results)]), flush=True)
