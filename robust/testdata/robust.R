# Writes robust.json: generated data, and what quantreg's rq and MASS's rlm report. Needs jsonlite too.
set.seed(11)
n <- 300
data <- data.frame(a = round(rnorm(n), 3), k = sample(0:3, n, TRUE), g = sample(c("p", "q", "r", "s"), n, TRUE), w = sample(1:3, n, TRUE))
data$smooth <- round(with(data, 2 + 3 * a - k + (g == "q") + rt(n, 2)), 4)
data$tied <- with(data, k + (g == "r") + sample(-2:2, n, TRUE))

report <- function(method, response, terms, weighted) {
  data$weight <- if (weighted) data$w else rep(1, n)
  formula <- as.formula(paste(response, "~", terms))
  if (method %in% c("huber", "bisquare")) {
    fit <- MASS::rlm(formula, data, weights = weight, psi = getExportedValue("MASS", paste0("psi.", method)), acc = 1e-14, maxit = 1000)
    values <- list(Coef = coef(fit), StdErr = summary(fit)$coefficients[, 2], Sigma = fit$s, Weights = head(fit$w, 20))
  } else {
    tau <- as.numeric(method)
    r <- residuals(suppressWarnings(quantreg::rq(formula, tau, data, weights = weight)))
    values <- list(Loss = sum(data$weight * r * (tau - (r < 0))))
  }
  c(lapply(list(Method = method, Response = response, Terms = terms, Weighted = weighted), jsonlite::unbox), list(Values = lapply(values, as.numeric)))
}

grid <- expand.grid(method = c("0.5", "0.1", "0.75", "0.99", "huber", "bisquare"), response = c("smooth", "tied"),
                    terms = c("a + k + g", "0 + g", "k * g"), weighted = c(FALSE, TRUE), stringsAsFactors = FALSE)
cases <- unname(Map(report, grid$method, grid$response, grid$terms, grid$weighted))
jsonlite::write_json(list(Data = as.list(data), Cases = cases), "robust.json", digits = I(15))
