# Writes absorb.json: generated data, and what fixest reports for an absorbed factor. Needs jsonlite and fixest.
library(fixest)
set.seed(16)
n <- 200
user <- sample(30, n, TRUE)
data <- data.frame(x = round(rnorm(n) + user / 10, 2), g = sample(c("a", "b", "c"), n, TRUE), user = sprintf("u%02d", user),
                   town = sprintf("t%d", user %% 7), day = sprintf("d%d", sample(9, n, TRUE)), w = sample(1:4, n, TRUE))
data$y <- round(with(data, 2 * x + (g == "b") + rnorm(30)[factor(user)] + rnorm(n)), 3)
cases <- list()
for (weighted in c(FALSE, TRUE)) for (clusters in c("none", "user", "town", "day")) {
  fit <- feols(y ~ x + g | user, data, weights = if (weighted) ~w, fixef.rm = "none", vcov = if (clusters == "none") "iid" else reformulate(clusters))
  cases[[paste(clusters, weighted)]] <- list(Coef = coef(fit), StdErr = se(fit), P = pvalue(fit), Effects = fixef(fit)$user[sort(unique(data$user))])
}
writeLines(jsonlite::toJSON(list(Data = as.list(data), Cases = lapply(cases, lapply, as.vector)), digits = NA), "absorb.json")
