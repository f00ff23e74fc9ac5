# Writes sandwich.json: generated data, and what R reports for splines, sandwich errors and tests of terms. Needs jsonlite, sandwich and clubSandwich.
library(splines)
library(sandwich)
set.seed(15)
n <- 150
data <- data.frame(x = round(runif(n, 0, 10), 1), g = sample(c("a", "b", "c"), n, TRUE), user = sample(sprintf("u%02d", 1:20), n, TRUE), w = sample(1:4, n, TRUE))
data$y <- round(with(data, exp(1 + sin(x) / 2 + (g == "b") / 3 + rnorm(20)[factor(user)] / 4 + rnorm(n) / 3)), 3)
data$count <- rpois(n, data$y)
new <- data.frame(x = c(-3, 0.123, 5, 14), g = c("a", "b", "c", "b"))

exact <- glm.control(1e-15, 200)
again <- function(fit) update(fit, start = coef(fit)) # whose weights are those at the estimate
fits <- list(
  linear = lm(y ~ ns(x, 4) + g, data), weighted = lm(y ~ ns(x, 4) + g, data, weights = w),
  Poisson = again(glm(count ~ ns(x, 4) + g, poisson, data, control = exact)),
  gamma = again(again(again(glm(y ~ ns(x, 4) + g, Gamma("log"), data, control = exact)))))
cr2 <- function(f) { # of the rows times the roots of their working weights
  root <- sqrt(if (is.null(f$weights)) 1 else f$weights)
  as.matrix(clubSandwich::vcovCR(lm(I(root * f$residuals) ~ 0 + I(root * model.matrix(f))), data$user, "CR2"))
}
errors <- list(plain = vcov, clusters = cr2, unequal = function(f) vcovHC(f, "HC3"),
               lagged = function(f) NeweyWest(f, lag = 3, prewhite = FALSE, adjust = TRUE))
contrast <- c(0, 0, 0, 0, 0, -1, 1)
cases <- list()
for (fit in names(fits)) for (kind in names(errors)) {
  b <- coef(fits[[fit]])
  v <- errors[[kind]](fits[[fit]])
  cases[[paste(fit, kind)]] <- list(Coef = b, StdErr = sqrt(diag(v)), Wald = I(drop(b[2:5] %*% solve(v[2:5, 2:5], b[2:5]))),
                                    Combine = c(sum(contrast * b), sqrt(drop(contrast %*% v %*% contrast))))
}
crossed <- lm(y ~ ns(x, 3) * g, data)
dropped <- drop1(crossed, test = "F")[2, ]
cases$crossed <- list(Predict = predict(crossed, new), Test = c(dropped$F, dropped$Df, dropped$`Pr(>F)`))
writeLines(jsonlite::toJSON(list(Data = as.list(data), New = as.list(new), Cases = lapply(cases, lapply, unname)), digits = NA), "sandwich.json")
