# Usage: Rscript items.R DATA.csv. A common pathway model of ordinal items, by lavaan's WLSMV.
# The last line holds the CPU seconds of the fit, the scaled chi-square, and 0 if it converged.
suppressMessages(library(lavaan))

# `twins` gives the factor's correlation in MZ and in DZ pairs.
item_model <- function(data, twins = "c(r_mz, r_dz)") {
  items <- unique(sub("[12]$", "", grep("[12]$", names(data), value = TRUE)))
  lines <- c("F1 ~~ 1*F1", "F2 ~~ 1*F2", paste0("F1 ~~ ", twins, "*F2"))
  for (item in items) {
    cuts <- seq_len(length(table(data[[paste0(item, 1)]])) - 1)
    thresholds <- paste0("c(", item, "_t", cuts, ",", item, "_t", cuts, ")*t", cuts, collapse = " + ")
    own <- c("F# =~ c(l_@, l_@)*@#", "A@# =~ c(a_@, a_@)*@# + start(0.3)*@#", "A@# ~~ 1*A@#", paste("@# |", thresholds))
    lines <- c(lines, gsub("@", item, c(gsub("#", 1, own), gsub("#", 2, own), "A@1 ~~ c(1, 0.5)*A@2")))
  }
  paste(lines, collapse = "\n")
}

fit_items <- function(model, data) {
  lavaan(model, data, group = "zyg", group.label = c("MZ", "DZ"), ordered = grep("[12]$", names(data), value = TRUE),
         estimator = "WLSMV", missing = if (anyNA(data)) "pairwise" else "listwise", auto.var = TRUE)
}

if (sys.nframe() == 0) {
  data <- read.csv(commandArgs(trailingOnly = TRUE)[1])
  spent <- system.time(fit <- fit_items(item_model(data), data))
  chi2 <- lavInspect(fit, "test")$scaled.shifted$stat
  cat(sprintf("%.6f %.6f %d\n", spent[["user.self"]] + spent[["sys.self"]], chi2, !lavInspect(fit, "converged")))
}
