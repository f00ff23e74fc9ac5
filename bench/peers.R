# The R side of the benchmark. peer.go describes the protocol. The last column is y.
# Its argument is the library that it needs. For fixest, the last two columns before y are factors.
panel <- function(formula, vcov) function(...) fixest::se(fixest::feols(formula, frame, vcov = vcov, nthreads = 2, fixef.rm = "none"))
jobs <- list(
  absorb = panel(X8 ~ X1 + X2 + X3 + X4 + X5 | X6, "iid"),
  clustered = panel(X8 ~ X1 + X2 + X3 + X4 + X5 | X6, ~X6),
  crossed = panel(X8 ~ X1 + X2 + X3 + X4 + X5 | X6 + X7, "iid"),
  weibull = function(x, y, ...) with(survival::survreg(survival::Surv(y, x) ~ 1), c(1 / scale, exp(coefficients))),
  negative = function(x, y, ...) coef(MASS::glm.nb(y ~ x - 1)),
  firth = function(x, y, ...) coef(glm(y ~ x - 1, binomial, method = brglm2::brglmFit, type = "MPL_Jeffreys")),
  ridge = function(x, y, ...) c(as.vector(coef(glmnet::glmnet(x[, -ncol(x)], y, "binomial", alpha = 0, lambda = 1000 / length(y), standardize = FALSE, thresh = 1e-12))))[c(2:ncol(x), 1)],
  lasso = function(x, y, ...) glmnet::cv.glmnet(x, y)$lambda.min,
  diagnose = function(x, y, ...) {
    fit <- glm(y ~ x - 1, binomial)
    seconds <<- system.time(found <- c(hatvalues(fit)[1], cooks.distance(fit)[1], rstudent(fit)[1]))[["elapsed"]]
    found
  },
  profile = function(x, y, ...) suppressMessages(confint(glm(y ~ x - 1, binomial)))[, 1],
  dose = function(x, y, ...) with(as.list(coef(nls(y ~ SSfpl(log(x), A, B, xmid, scal)))), c(A, B, exp(xmid), 1 / scal)),
  dip = function(x, y, ...) coef(nls(y ~ a * exp(-((x - b) / c)^2 / 2) + d, start = c(a = -2, b = 0, c = 1, d = 4))),
  theilsen = function(x, y, repeats) replicate(repeats, robslopes::TheilSen(x, y, verbose = FALSE)$slope)[1],
  york = function(x, y, repeats) {
    seconds <<- system.time(for (k in seq_len(repeats)) fit <- deming::deming(y ~ x[, 1], xstd = x[, 2], ystd = x[, 3], jackknife = FALSE))[["elapsed"]] / repeats
    coef(fit)
  },
  mm = function(x, y, times) {
    seconds <<- system.time(for (i in seq_len(times)) fit <- robustbase::lmrob(y ~ x - 1))[["elapsed"]] / times
    coef(fit)
  },
  interior = function(x, y, tau) quantreg::rq.fit(x, y, tau = tau, method = "fn")$coefficients,
  quantile = function(x, y, tau) suppressWarnings(quantreg::rq.fit(x, y, tau = tau, method = "pfn"))$coefficients)
needed <- tail(commandArgs(), 1)
invisible(loadNamespace(needed))
input <- file("stdin", "rb")
cat("[]", fill = TRUE)
repeat {
  line <- raw()
  while (length(byte <- readBin(input, "raw")) && byte != 10) line <- c(line, byte)
  if (!length(line)) break
  words <- strsplit(rawToChar(line), " ")[[1]]
  if (words[1] == "load") {
    shape <- as.numeric(words[2:3])
    table <- matrix(readBin(input, "double", prod(shape), endian = "little"), shape[1])
    x <- table[, -shape[2]]
    y <- table[, shape[2]]
    if (needed == "fixest") frame <- transform(data.frame(table), X6 = paste("level", X6), X7 = paste("level", X7))
  } else {
    seconds <- NULL # unless the job times a part of itself
    whole <- system.time(results <- jobs[[words[1]]](x, y, as.numeric(words[2])))[["elapsed"]]
    cat("[", toString(c(c(seconds, whole)[1], results)), "]", fill = 1e6)
  }
}
