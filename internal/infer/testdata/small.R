# Writes small.json: generated data, and its CR2 errors, Satterthwaite p-values and HTZ tests. Needs jsonlite and clubSandwich.
# A weighted fit or a GLM is given to clubSandwich as the plain regression of its rows times the roots of their weights.
library(clubSandwich)
set.seed(24)
n <- 160
user <- sample(24, n, TRUE, (1:24)^0.8)
data <- data.frame(x = round(exp(rnorm(n)), 2), g = sample(c("a", "b", "c"), n, TRUE), user = sprintf("u%02d", user),
                   town = sprintf("t%d", user %% 9), day = sprintf("d%02d", sample(12, n, TRUE)), w = sample(1:4, n, TRUE))
data$y <- round(with(data, x / 3 + (g == "b") / 2) + rnorm(24)[user] + rnorm(n), 3)
data$count <- rpois(n, exp(1 + data$y / 4))
case <- function(X, y, w, cluster, type = "CR2") {
  fit <- lm(I(sqrt(w) * y) ~ 0 + I(sqrt(w) * X))
  v <- vcovCR(fit, cluster, type)
  t <- coef_test(fit, v, "Satterthwaite", coefs = 1:3)
  joint <- function(k) unlist(Wald_test(fit, diag(ncol(X))[k, ], v, "HTZ")[c("Fstat", "p_val")])
  list(StdErr = t$SE, P = t$p_Satt, Term = joint(2:3), All = joint(1:3))
}
X <- model.matrix(~ x + g, data)[, c(2:4, 1)]
levels <- cbind(X[, 1:3], model.matrix(~ 0 + user, data))
counts <- glm(count ~ 0 + X, poisson, data, control = glm.control(1e-15, 200))
mu <- fitted(counts)
cases <- list(
  plain = case(X, data$y, 1, data$user), weighted = case(X, data$y, data$w, data$user),
  Poisson = case(X, log(mu) + (data$count - mu) / mu, mu, data$user), HC3 = case(X, data$y, data$w, 1:n, "CR3"),
  user = case(levels, data$y, data$w, data$user), town = case(levels, data$y, data$w, data$town),
  day = case(levels, data$y, data$w, data$day))
# Newey and West's variance is a quadratic form in the noise. Its mean and variance give the critical value at 95%.
kept <- setdiff(1:n, c(5, 40:44))
M <- solve(crossprod(X[kept, ]), t(X[kept, ]))
spare <- diag(length(kept)) - X[kept, ] %*% M
K <- pmax(1 - abs(outer(kept, kept, "-")) / 31, 0) * length(kept) / (length(kept) - 4)
r <- spare %*% data$y[kept]
lagged <- apply(M, 1, function(e) {
  A <- outer(e, e) * K
  B <- A %*% spare
  c(sqrt(t(r) %*% A %*% r), qt(0.975, sum(diag(B))^2 / sum(B * t(B))) / sqrt(min(1, sum(diag(B)) / sum(e^2))))
})
cases$lagged <- list(StdErr = lagged[1, ], Critical = lagged[2, ])
writeLines(jsonlite::toJSON(list(Data = as.list(data), Cases = lapply(cases, lapply, unname)), digits = NA), "small.json")
