# Usage: Rscript fit.R MODEL.R DATA.csv [SECONDS], in this folder.
# With SECONDS it repeats mxRun for about that long; without, it runs once and prints the summary, as a user would.
# The last line holds the median CPU seconds of mxRun, -2LL and OpenMx's status code.
arguments <- commandArgs(trailingOnly = TRUE)
source("common.R")
source(arguments[1])
model <- build(read.csv(arguments[2]))

budget <- as.numeric(arguments[3])
seconds <- c()
repeat {
  spent <- system.time(fit <- mxRun(model, silent = TRUE), gcFirst = FALSE)
  seconds <- c(seconds, spent[["user.self"]] + spent[["sys.self"]])
  if (is.na(budget) || sum(seconds) > budget) break
}
if (is.na(budget)) print(summary(fit))
cat(sprintf("%.6f %.6f %d\n", median(seconds), fit$output$fit, fit$output$status$code))
