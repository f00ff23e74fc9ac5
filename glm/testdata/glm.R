# Writes glm.json: generated data, and what R's glm reports when it is run to convergence. Needs jsonlite.
set.seed(7)
n <- 80
data <- data.frame(a = round(rnorm(n), 3), g = sample(c("p", "q", "r"), n, TRUE), w = sample(1:4, n, TRUE),
                   exposure = round(runif(n, 0.5, 20), 2), trials = sample(1:30, n, TRUE))
data$twice <- 2 * data$a
eta <- with(data, 0.3 + 0.8 * a - 0.7 * (g == "q"))
data$count <- rnbinom(n, size = 4, mu = data$exposure * exp(eta))
data$outcome <- rbinom(n, 1, plogis(eta))
data$successes <- rbinom(n, data$trials, plogis(eta))
data$amount <- signif(rgamma(n, 2, 2 / exp(eta)), 5)

models <- list(
  poisson = list("count", poisson(), ""), exposure = list("count", poisson(), "+ offset(log(exposure))"),
  quasi = list("count", quasipoisson(), "+ offset(log(exposure))"), logistic = list("outcome", binomial(), ""),
  trials = list("cbind(successes, trials - successes)", binomial(), ""),
  offset = list("outcome", binomial(), "+ offset(exposure / 10)"), gamma = list("amount", Gamma("log"), ""))

report <- function(name, terms, weighted) {
  model <- models[[name]]
  data$weight <- if (weighted) data$w else rep(1, n)
  converged <- function(terms) { # glm stops on the deviance, so it is started again until nothing moves
    formula <- as.formula(paste(model[[1]], "~", terms, model[[3]]))
    fit <- glm(formula, model[[2]], data, weights = weight)
    for (k in 1:60) fit <- glm(formula, model[[2]], data, weights = weight, start = replace(coef(fit), is.na(coef(fit)), 0))
    fit
  }
  fit <- converged(terms)
  small <- converged(if (startsWith(terms, "0")) "0 + a" else "1")
  s <- summary(fit)
  kept <- !is.na(coef(fit))
  spread <- function(v) replace(rep(NA, length(kept)), kept, v)
  estimated <- name %in% c("quasi", "gamma")
  link <- suppressWarnings(predict(fit, data, se.fit = TRUE))
  half <- qt(0.95, if (estimated) fit$df.residual else Inf) * link$se.fit
  test <- anova(small, fit, test = if (estimated) "F" else "Chisq")[2, ]
  values <- list(
    Coef = replace(coef(fit), !kept, 0), StdErr = spread(s$coefficients[, 2]), P = spread(s$coefficients[, 4]),
    Statistics = c(deviance(fit), if (startsWith(terms, "0")) fit$null.deviance else deviance(small), AIC(fit), BIC(fit),
                   sum(residuals(fit, "pearson")^2) / fit$df.residual, fit$df.residual),
    Compare = c(if (estimated) test$F else test$Deviance, test$Df, test[[length(test)]]),
    Predict = head(fitted(fit), 8), Lower = head(fit$family$linkinv(link$fit - half), 8), Upper = head(fit$family$linkinv(link$fit + half), 8))
  list(Model = jsonlite::unbox(name), Terms = jsonlite::unbox(terms), Weighted = jsonlite::unbox(weighted), Values = lapply(values, as.numeric))
}

grid <- expand.grid(name = names(models), terms = c("a + g", "0 + a + g", "a + I(a^2) + twice"), weighted = c(FALSE, TRUE), stringsAsFactors = FALSE)
cases <- unname(Map(report, grid$name, grid$terms, grid$weighted))
jsonlite::write_json(list(Data = as.list(data), Cases = cases), "glm.json", digits = I(15), na = "null")
