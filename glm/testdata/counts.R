# Writes counts.json: some of R's data sets, and what R reports for negative binomial, Firth and ridge fits, and for
# diagnostics and profiles. Needs jsonlite, MASS, brglm2 and glmnet.
library(MASS)
library(brglm2)
data <- list()
cases <- list()
exact <- glm.control(1e-15, 500)
root <- function(f, range) uniroot(f, range, tol = 1e-14)$root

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
spare <- counts$df.residual - 1 # the size is a parameter too
cases$counts <- c(list(Coef = coef(held), StdErr = sqrt(diag(vcov(held, dispersion = 1))), Profile = profiled(held, qt(0.975, spare) * sqrt(nrow(quine) / spare)),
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
writeLines(jsonlite::toJSON(list(Data = data, Cases = lapply(cases, lapply, unname)), digits = NA), "counts.json")
