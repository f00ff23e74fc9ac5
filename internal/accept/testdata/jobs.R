# Writes jobs.json: some of R's data sets, and what R reports for calibration, negative binomial, Firth, ridge and profile fits.
# Needs jsonlite, MASS, brglm2 and glmnet.
library(MASS)
library(brglm2)
data <- list()
cases <- list()
exact <- glm.control(1e-15, 500)
root <- function(f, range) uniroot(f, range, tol = 1e-14)$root

# Calibration: where the curve, and each edge of its prediction band, has the value y.
invert <- function(fit, y, range) sapply(c(1, 3, 2), function(k) root(function(x) predict(fit, data.frame(x), interval = "prediction")[k] - y, range))
data$Formaldehyde <- standards <- with(Formaldehyde, list(X = carb, Y = optden))
standards <- data.frame(x = standards$X, y = standards$Y)
cases$calibration <- list(Line = invert(lm(y ~ x, standards), 0.4, c(0, 1)), Quadratic = invert(lm(y ~ x + I(x^2), standards), 0.4, c(0, 1)),
                          Exponential = invert(lm(log(y) ~ x, standards), log(0.4), c(-3, 4)), Power = invert(lm(log(y) ~ log(x), standards), log(0.4), c(0.1, 1)))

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

diagnostics <- function(fit) list(Fitted = fitted(fit), Residuals = residuals(fit, "response"), Deviance = residuals(fit), Pearson = residuals(fit, "pearson"),
                                  Leverage = hatvalues(fit), Standardized = rstandard(fit), Studentized = rstudent(fit), Cook = cooks.distance(fit))
# Each end is where the deviance has risen by the square of the critical value, with that coefficient as an offset.
profiled <- function(fit, critical = qnorm(0.975), dispersion = 1) {
  M <- model.matrix(fit)
  c(t(sapply(seq_len(ncol(M)), function(j) sapply(c(-1, 1), function(side) root(function(v)
    (glm.fit(M[, -j, drop = FALSE], fit$y, fit$prior.weights, offset = v * M[, j], family = fit$family, control = exact)$deviance - fit$deviance) / dispersion - critical^2,
    sort(coef(fit)[[j]] + side * c(0, 6) * sqrt(vcov(fit)[j, j])))))))
}
again <- function(fit) update(fit, start = coef(fit)) # whose weights are those at the estimate

data$Quine <- with(quine, list(Y = Days, G = as.character(Age), User = as.character(Eth)))
counts <- glm.nb(Days ~ Age + Eth, quine, control = exact)
held <- again(again(glm(Days ~ Age + Eth, negative.binomial(counts$theta), quine, control = exact)))
cases$counts <- c(list(Coef = coef(held), StdErr = sqrt(diag(vcov(held, dispersion = 1))), Profile = profiled(held),
                       Statistics = c(counts$theta, held$deviance, held$null.deviance, logLik(counts), AIC(counts), BIC(counts)),
                       Compare = I(counts$twologlik - glm.nb(Days ~ Age, quine, control = exact)$twologlik)), diagnostics(counts)[c("Leverage", "Cook", "Deviance", "Pearson", "Standardized", "Studentized")])
cases$Poisson <- diagnostics(again(glm(Days ~ Age + Eth, poisson, quine, control = exact)))

data$Menarche <- with(menarche, list(X = Age, Y = Menarche, Count = Total))
shares <- again(glm(cbind(Menarche, Total - Menarche) ~ Age, binomial, menarche, control = exact))
cases$logistic <- c(diagnostics(shares), list(Profile = profiled(shares)))

data$Trees <- with(trees, list(X = Girth, Y = Volume, W = Height))
amounts <- again(again(glm(Volume ~ Girth, Gamma("log"), trees, weights = Height, control = exact)))
cases$gamma <- c(diagnostics(amounts), list(Profile = profiled(amounts, qt(0.975, amounts$df.residual), summary(amounts)$dispersion)))

data$Endometrial <- with(endometrial, list(X = NV, W = PI, Count = EH, Y = HG))
for (family in c("binomial", "poisson")) {
  firth <- glm(HG ~ NV + PI + EH, family, endometrial, method = "brglmFit", type = "MPL_Jeffreys", epsilon = 1e-14, maxit = 5000)
  cases[[paste("Firth", family)]] <- list(Coef = coef(firth), StdErr = sqrt(diag(vcov(firth))), Deviance = I(deviance(firth)))
  # glmnet minimises the deviance over 2n, plus λ·Σc²/2.
  ridge <- glmnet::glmnet(as.matrix(endometrial[1:3]), endometrial$HG, family, alpha = 0, lambda = 3 / nrow(endometrial), standardize = FALSE, thresh = 1e-26, maxit = 1e7)
  cases[[paste("ridge", family)]] <- list(Coef = as.vector(coef(ridge)))
}
writeLines(jsonlite::toJSON(list(Data = data, Cases = lapply(cases, lapply, unname)), digits = NA), "jobs.json")
