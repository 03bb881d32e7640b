# Runs the exported scripts in the folders that are named, in one process, and prints a line for each.
suppressMessages(library(OpenMx))
for (key in c("Calculate Hessian", "Standard Errors")) mxOption(key = key, value = "No")
invisible(mxOption(key = "Number of Threads", value = 1))

quietly <- function(code) invisible(capture.output(suppressWarnings(suppressMessages(code))))

# The script starts OpenMx at twinlang's estimates. This starts it again, with each estimate moved by up to a tenth.
from_elsewhere <- function(script) {
  set.seed(1)
  table <- script$parameters
  start <- table$start * runif(nrow(table), 0.9, 1.1)
  start <- pmin(pmax(start, table$lower, na.rm = TRUE), table$upper, na.rm = TRUE)
  fit <- mxRun(omxSetParameters(script$model, labels = table$label, values = start), silent = TRUE)
  gaps <- unlist(fit$output$constraintFunctionValues)
  if (length(gaps) && max(abs(gaps)) > 1e-6) NA else fit$output$fit
}

arguments <- commandArgs(trailingOnly = TRUE)
for (folder in readLines(arguments[1])) {
  script <- new.env()
  began <- proc.time()[["user.self"]]
  values <- tryCatch(
    {
      quietly(source(file.path(folder, "model.R"), local = script))
      again <- NA
      if (arguments[2] == "again") try(quietly(again <- from_elsewhere(script)), silent = TRUE)
      c(sprintf("%.6f", c(script$evaluated$output$fit, script$fit$output$fit, again)), "")
    },
    error = function(error) c(NA, NA, NA, gsub("\\s+", " ", conditionMessage(error)))
  )
  cat(basename(folder), values, proc.time()[["user.self"]] - began, sep = "\t")
  cat("\n")
}
