# Writes calibration.json: two of R's data sets, and what R reports for calibration and for a dose-response fit.
# Needs jsonlite.
data <- list()
cases <- list()
root <- function(f, range) uniroot(f, range, tol = 1e-14)$root

# Calibration: where the curve, and each edge of its prediction band, has the value y.
invert <- function(fit, y, range) sapply(c(1, 3, 2), function(k) root(function(x) predict(fit, data.frame(x), interval = "prediction")[k] - y, range))
data$Formaldehyde <- standards <- with(Formaldehyde, list(X = carb, Y = optden))
standards <- data.frame(x = standards$X, y = standards$Y)
cases$calibration <- list(Line = invert(lm(y ~ x, standards), 0.4, c(0, 1)), Quadratic = invert(lm(y ~ x + I(x^2), standards), 0.4, c(0, 1)),
                          Exponential = invert(lm(log(y) ~ x, standards), log(0.4), c(-3, 4)), Power = invert(lm(log(y) ~ log(x), standards), log(0.4), c(0.1, 1)))

# The same for a y that has a weight or a sigma, or is a mean of three. Known sigmas have a scale of 1, and a normal quantile.
data$Proportional <- list(X = c(1, 2, 5, 10, 20, 50, 100, 200), Y = c(102, 196, 515, 980, 2050, 4900, 10300, 19500))
standards <- data.frame(x = data$Proportional$X, y = data$Proportional$Y)
read <- function(fit, ...) sapply(c(1, 3, 2), function(k) root(function(x) predict(fit, data.frame(x), interval = "prediction", ...)[k] - 1e4, c(50, 150)))
weighted <- lm(y ~ x, standards, weights = 1 / x^2)
known <- lm(y ~ x, standards, weights = 1 / (3 * x)^2)
cases$weighted <- list(Weight = read(weighted, weights = 1e-4), WeightThree = read(weighted, weights = 3e-4),
                       Sigma = read(known, scale = 1, df = Inf, pred.var = 300^2), SigmaThree = read(known, scale = 1, df = Inf, pred.var = 300^2 / 3),
                       Three = read(lm(y ~ x, standards), weights = 3), Quadratic = read(lm(y ~ x + I(x^2), standards, weights = 1 / x^2), weights = 3e-4))

# Gauss-Newton to the last digits, with the parameters in `free` alone.
settle <- function(model, b, frame, free = names(b)) {
  for (k in 1:300) {
    value <- eval(model, c(as.list(b), frame))
    b[free] <- b[free] + qr.solve(attr(value, "gradient")[, free, drop = FALSE], frame$y - value) * if (k < 30) 0.5 else 1
  }
  J <- attr(value, "gradient")[, free, drop = FALSE]
  df <- nrow(J) - ncol(J)
  rss <- sum((frame$y - value)^2)
  list(b = b, rss = rss, df = df, covariance = solve(crossprod(J)) * rss / df)
}
data$DNase <- with(subset(DNase, Run == 1), list(X = conc, Y = density))
assay <- data.frame(x = data$DNase$X, y = data$DNase$Y)
model <- deriv(~ bottom + (top - bottom) / (1 + (half / x)^slope), c("bottom", "top", "half", "slope"))
start <- coef(nls(y ~ SSfpl(log(x), A, B, xmid, scal), assay))
fit <- settle(model, c(bottom = start[[1]], top = start[[2]], half = exp(start[[3]]), slope = 1 / start[[4]]), assay)
critical <- qt(0.975, fit$df)
edge <- function(x, side) {
  value <- eval(model, c(as.list(fit$b), x = x))
  g <- attr(value, "gradient")
  drop(value + side * critical * sqrt(fit$rss / fit$df + g %*% fit$covariance %*% t(g)))
}
ends <- sapply(names(fit$b), function(name) sapply(c(-1, 1), function(side) root(function(v)
  (settle(model, replace(fit$b, name, v), assay, setdiff(names(fit$b), name))$rss - fit$rss) / (fit$rss / fit$df) - critical^2,
  sort(fit$b[[name]] + side * c(0, 4) * sqrt(fit$covariance[name, name])))))
known <- settle(model, replace(fit$b, "top", 2.5), assay, c("bottom", "half", "slope"))
cases$dose <- list(Coef = fit$b, StdErr = sqrt(diag(fit$covariance)), Profile = c(t(ends)), Inverse = sapply(c(0, 1, -1), function(side) root(function(x) edge(x, side) - 1, c(1, 9))),
                   KnownTop = c(known$b, sqrt(diag(known$covariance))))

writeLines(jsonlite::toJSON(list(Data = data, Cases = lapply(cases, lapply, unname)), digits = NA), "calibration.json")
