# Usage: Rscript lmekin.R DATA.csv [SECONDS], in this folder. An AE model with one covariate, by coxme's lmekin.
# The time includes the kinship matrix. The last line is like that of fit.R.
suppressMessages({
  library(coxme)
  library(kinship2)
})
arguments <- commandArgs(trailingOnly = TRUE)
people <- read.csv(arguments[1], na.strings = c("", "NA"))

budget <- as.numeric(arguments[2])
seconds <- c()
repeat {
  spent <- system.time(gcFirst = FALSE, {
    related <- 2 * kinship(with(people, pedigree(id, father, mother, sex, famid = family)))
    fit <- lmekin(P ~ age + (1 | id), data = people, varlist = related, method = "ML")
  })
  seconds <- c(seconds, spent[["user.self"]] + spent[["sys.self"]])
  if (is.na(budget) || sum(seconds) > budget) break
}
cat(sprintf("%.6f %.6f 0\n", median(seconds), -2 * fit$loglik))
