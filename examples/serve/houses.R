# Makes up houses.csv, and prints the quote that main_test.go expects. Run it in this directory: Rscript houses.R
set.seed(1)
n <- 60
premium <- c(Ashby = 0, Brill = 0.2, "Castle Hill" = 0.45)
houses <- data.frame(
  area = round(exp(rnorm(n, log(95), 0.35)), 1),
  age = sample(0:90, n, replace = TRUE),
  town = sample(names(premium), n, replace = TRUE)
)
houses$price <- as.integer(with(houses, round(9000 * area^0.75 * exp(premium[town] - 0.002 * age + rnorm(n, 0, 0.08)), -2)))
write.csv(houses, "houses.csv", row.names = FALSE, quote = FALSE)

fit <- lm(log(price) ~ log(area) + age + town, houses)
cat(round(exp(predict(fit, data.frame(area = 95, age = 30, town = "Brill"), interval = "prediction", level = 0.9))), "\n")
