# Usage: Rscript fit.R MODEL.R DATA.csv [SECONDS [INTERVALS]], in this folder.
# With SECONDS it repeats mxRun for about that long. INTERVALS asks for mxCI on the shares and correlations: on at most
# that many, evenly spaced, whose time is then scaled up to all of them. With Inf it is every interval that a fit
# prints, the parameters' too, and nothing is scaled.
# Without SECONDS it runs once and prints all that `twinlang fit` does: every interval, and the test of fit.
# The last line holds the median CPU seconds of mxRun, -2LL and OpenMx's status code.
arguments <- commandArgs(trailingOnly = TRUE)
source("common.R")
source(arguments[1])
model <- build(read.csv(arguments[2]))
budget <- as.numeric(arguments[3])
most <- as.numeric(arguments[4])

# The median CPU seconds of one run. The last fit is kept in `fit`.
timed <- function(intervals) {
  seconds <- c()
  repeat {
    spent <- system.time(fit <<- mxRun(model, intervals = intervals, silent = TRUE), gcFirst = FALSE)
    seconds <- c(seconds, spent[["user.self"]] + spent[["sys.self"]])
    if (is.na(budget) || sum(seconds) > budget) return(median(seconds))
  }
}

if (is.na(budget)) {
  model <- with_shares(model)
  model <- mxModel(model, mxCI(c(share_names(model), parameter_names(model))))
  seconds <- timed(TRUE)
  print(summary(fit, refModels = mxRefModels(fit, run = TRUE)))
} else if (is.na(most)) {
  seconds <- timed(FALSE)
} else if (is.infinite(most)) {
  model <- with_shares(model)
  model <- mxModel(model, mxCI(c(share_names(model), parameter_names(model))))
  seconds <- timed(TRUE)
} else {
  model <- with_shares(model)
  all <- share_names(model)
  some <- all[unique(ceiling((seq_len(most) - 0.5) * length(all) / most))]
  model <- mxModel(model, mxCI(some))
  plain <- if (length(some) < length(all)) timed(FALSE) else 0
  seconds <- plain + (timed(TRUE) - plain) * length(all) / length(some)
}
cat(sprintf("%.6f %.6f %d\n", seconds, fit$output$fit, fit$output$status$code))
