# Writes linear.json: generated data, and what R reports for each model. Needs jsonlite and sandwich.
set.seed(20)
n <- 40
data <- data.frame(
  a = round(rnorm(n, 5, 2), 3), b = round(runif(n, -1, 3), 3),
  g = sample(c("red", "green", "blue"), n, TRUE), h = sample(c("u", "v"), n, TRUE),
  w = round(runif(n, 0.2, 4), 2))
data$twice <- 2 * data$a - 4 * data$b
data$y <- round(with(data, 1 + a / 2 - b^2 + (g == "red") * a + (h == "v") + rnorm(n) / sqrt(w)), 3)

formulas <- c(
  "y ~ a", "y ~ 0 + a + b", "y ~ a + b + I(b^2) + I(b^3)", "y ~ a + g + h", "y ~ 0 + g + h + a",
  "y ~ a + b + twice + g", "y ~ a * b", "y ~ a * g", "y ~ g * h", "y ~ 0 + g * b")

report <- function(formula, weighted) {
  data$weight <- if (weighted) data$w else rep(1, n)
  fit <- lm(as.formula(formula), data, weights = weight)
  small <- lm(if (attr(terms(fit), "intercept")) y ~ 1 else y ~ 0 + a, data, weights = weight)
  s <- summary(fit)
  kept <- !is.na(coef(fit))
  spread <- function(v) replace(rep(NA, length(kept)), kept, v)
  m <- model.matrix(fit)
  constant <- colnames(m) == "(Intercept)"
  vif <- sapply(which(kept), function(j) {
    if (constant[j]) return(NA)
    others <- m[, kept & seq_along(kept) != j, drop = FALSE]
    total <- m[, j] - any(constant) * weighted.mean(m[, j], data$weight)
    sum(data$weight * total^2) / sum(data$weight * lm.wfit(others, m[, j], data$weight)$residuals^2)
  })
  mean <- suppressWarnings(predict(fit, data, interval = "confidence", level = 0.9))
  new <- suppressWarnings(predict(fit, data, interval = "prediction", level = 0.9, weights = data$weight))
  loo <- residuals(fit) / (1 - hatvalues(fit))
  covariance <- vcov(fit)
  covariance[which(abs(covariance) < 1e-14)] <- 0 # exact zeros, which R has rounded
  f <- s$fstatistic
  values <- list(
    Coef = replace(coef(fit), !kept, 0), StdErr = spread(s$coefficients[, 2]), T = spread(s$coefficients[, 3]),
    P = spread(s$coefficients[, 4]), Covariance = covariance, CoefIntervals = confint(fit, level = 0.99),
    Statistics = c(s$sigma, s$r.squared, s$adj.r.squared, logLik(fit), AIC(fit), BIC(fit)),
    F = c(f, pf(f[1], f[2], f[3], lower.tail = FALSE)),
    MeanIntervals = mean[, 2:3], PredictionIntervals = new[, 2:3],
    Fitted = fitted(fit), Residuals = residuals(fit), Leverage = hatvalues(fit), Standardized = rstandard(fit),
    Studentized = rstudent(fit), Cook = cooks.distance(fit), LeaveOneOut = loo, PRESS = sum(data$weight * loo^2),
    DurbinWatson = sum(diff(weighted.residuals(fit))^2) / deviance(fit), VIF = spread(vif),
    HC = sapply(paste0("HC", 0:3), function(type) spread(sqrt(diag(sandwich::vcovHC(fit, type))))))
  if (any(constant) || "a" %in% colnames(m)) values$Compare <- unlist(anova(small, fit)[2, c("F", "Df", "Res.Df", "Pr(>F)")])
  list(Formula = jsonlite::unbox(formula), Weighted = jsonlite::unbox(weighted), Values = lapply(values, as.numeric))
}

cases <- c(lapply(formulas, report, FALSE), lapply(formulas, report, TRUE))
jsonlite::write_json(list(Data = as.list(data), Cases = cases), "linear.json", digits = I(15), na = "null")
