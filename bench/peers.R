# The R side of the benchmark. peer.go describes the protocol. The last column is y.
jobs <- list(
  weibull = function(x, y, ...) with(survival::survreg(survival::Surv(y, x) ~ 1), c(1 / scale, exp(coefficients))),
  quantile = function(x, y, tau) suppressWarnings(quantreg::rq.fit(x, y, tau = tau, method = "pfn"))$coefficients)
invisible(loadNamespace("quantreg"))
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
  } else {
    seconds <- system.time(results <- jobs[[words[1]]](x, y, as.numeric(words[2])))[["elapsed"]]
    cat("[", toString(c(seconds, results)), "]", fill = 1e6)
  }
}
