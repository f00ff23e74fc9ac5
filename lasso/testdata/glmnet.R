# Writes glmnet.json: Rscript glmnet.R > glmnet.json
# glmnet scales y before it applies the squared penalty, so the mixes other than 1 have a y of variance 1.
suppressMessages(library(glmnet))
glmnet.control(fdev = 0, devmax = 1)
set.seed(1)
n <- 40
x <- round(matrix(rnorm(n * 5), n) + 2 * rnorm(n), 3)
y <- drop(x %*% c(2, -1, 0, 0, 0.5)) + rnorm(n)
y <- y / sqrt(mean((y - mean(y))^2))
folds <- rep(1:4, c(7, 9, 11, 13))
lambda <- c(0.5, 0.1, 0.02, 0.001)
text <- function(v) paste0("[", toString(sprintf("%.17g", v)), "]")
rows <- function(m) paste0("[", toString(apply(m, 2, text)), "]")
coefs <- function(...) rows(as.matrix(coef(glmnet(x, y, lambda = lambda, thresh = 1e-26, maxit = 1e8, ...))))
cv <- cv.glmnet(x, y, lambda = lambda, foldid = folds, thresh = 1e-26, maxit = 1e8)
cat(sprintf('{"X": %s,\n"Y": %s,\n"Folds": %s,\n"Lambda": %s,\n', rows(x), text(y), text(folds), text(lambda)))
cat(sprintf('"Lasso": %s,\n"Net": %s,\n"Ridge": %s,\n', coefs(), coefs(alpha = 0.5), coefs(alpha = 0)))
cat(sprintf('"NoConstant": %s,\n"Error": %s,\n"StdErr": %s}\n', coefs(intercept = FALSE), text(cv$cvm), text(cv$cvsd)))
