# Writes mm.json: robustbase's data sets and some simulated ones, and what lmrob reports when it is run to convergence.
# Needs jsonlite too.
library(robustbase)
control <- lmrob.control(nResample = 1500, best.r.s = 20, k.fast.s = 2, k.max = 10000, max.it = 10000, maxit.scale = 10000,
                         refine.tol = 1e-13, rel.tol = 1e-13, scale.tol = 1e-14, cov = "none")

report <- function(name, data, response, weights = NULL) {
  set.seed(1)
  terms <- data[names(data) != response]
  factors <- vapply(terms, is.factor, TRUE)
  terms <- c(terms[!factors], lapply(terms[factors], function(f) factor(as.character(f))))
  fit <- lmrob(y ~ ., data.frame(terms, y = data[[response]]), weights = weights, control = control)
  if (!fit$converged) stop(name, " has not converged")
  list(Name = jsonlite::unbox(name), Columns = unname(Filter(is.numeric, terms)),
       Factors = unname(lapply(Filter(is.factor, terms), as.character)), Y = data[[response]], W = as.numeric(weights),
       Values = list(Coef = unname(coef(fit)), Sigma = fit$scale, Weights = unname(head(fit$rweights, 20))))
}

simulate <- function(n, p, bad) {
  x <- matrix(rnorm(n * p), n)
  y <- 1 + rowSums(x) + rnorm(n)
  x[seq_len(bad), 1] <- x[seq_len(bad), 1] + 10
  round(data.frame(x, y), 3)
}

set.seed(29)
simulated <- list(simulate(30, 1, 6), simulate(100, 4, 20), simulate(2100, 1, 300))
grouped <- transform(simulate(80, 2, 10), g = factor(rep(letters[1:5], c(40, 20, 10, 6, 4))[sample(80)]))
weights <- sample(1:4, 100, TRUE)
cases <- list(
  report("starsCYG", starsCYG, "log.light"), report("hbk", hbk, "Y"), report("coleman", coleman, "Y"),
  report("wood", wood, "y"), report("salinity", salinity, "Y"), report("stackloss", stackloss, "stack.loss"),
  report("phosphor", phosphor, "plant"),
  report("education", transform(education[-1], Region = factor(Region)), "Y"),
  report("30 rows", simulated[[1]], "y"), report("100 rows", simulated[[2]], "y"), report("2100 rows", simulated[[3]], "y"),
  report("small levels", grouped, "y"), report("weights", simulated[[2]], "y", weights))
jsonlite::write_json(cases, "mm.json", digits = I(15))
