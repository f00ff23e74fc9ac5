# Writes joint.json: tests of several terms at once. Run with: Rscript joint.R
suppressMessages(library(clubSandwich))
set.seed(27)
n <- 160
cl <- sort(sample(16, n, replace = TRUE, prob = 4:19))
v <- data.frame(x = round(rnorm(n) + rnorm(16)[cl], 3), z = round(rnorm(n), 3), w = round(rnorm(16)[cl], 3),
                g = sample(c("a", "b", "c"), n, replace = TRUE))
v$g[1:3] <- c("a", "b", "c")
v$y <- round(0.3 * v$x + rnorm(16)[cl] + rnorm(n), 3)
fit <- lm(y ~ x + z + w + g, v)
plain <- anova(lm(y ~ z + w, v), fit)
htz <- function(k) with(Wald_test(fit, constrain_zero(k), "CR2", cluster = cl, test = "HTZ"), c(Fstat, df_denom, p_val))
list_of <- function(x) paste0("[", paste(if (is.character(x)) dQuote(x, FALSE) else sprintf("%.15g", x), collapse = ","), "]")
all <- c(v, list(cluster = as.character(cl), plain = c(plain$F[2], plain$Res.Df[2], plain$`Pr(>F)`[2]),
                 slopes = htz(2:6), xg = htz(c(2, 5, 6)), xw = htz(c(2, 4)), zw = htz(3:4)))
writeLines(paste0("{", paste0('"', names(all), '":', sapply(all, list_of), collapse = ",\n"), "}"), "joint.json")
