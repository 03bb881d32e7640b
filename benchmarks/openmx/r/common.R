# What the models share. Each model's file defines build(data), for a table with one row a family.
suppressMessages(library(OpenMx))
invisible(mxOption(key = "Number of Threads", value = 1))

# Free matrices with labels are one set of parameters in both groups.
free <- function(name, rows, columns, values, type = "Full") {
  labels <- matrix(paste0(name, "_", seq_len(rows * columns)), rows, columns)
  if (type == "Lower") labels[upper.tri(labels)] <- NA
  mxMatrix(type, rows, columns, free = !is.na(labels), values = values, labels = labels, name = name)
}

# A row of definition variables, one for each twin.
defined <- function(name, columns) mxMatrix("Full", 1, 2, labels = paste0("data.", columns), name = name)

# `fixed` is evaluated once for all families, in the top model. `each` goes into both groups.
twin_model <- function(data, fixed, each) {
  group <- function(name, r) {
    relatedness <- mxMatrix("Full", 1, 1, values = r, name = "r")
    mxModel(name, each, relatedness, mxData(data[data$zyg == name, names(data) != "zyg"], "raw"), mxFitFunctionML())
  }
  mxModel("top", fixed, group("MZ", 1), group("DZ", 0.5), mxFitFunctionMultigroup(c("MZ", "DZ")))
}

ace_paths <- function(start) {
  lapply(c("a", "c", "e"), free, rows = nrow(start), columns = nrow(start), values = start, type = "Lower")
}
ace_variances <- list(
  mxAlgebra(a %*% t(a), name = "A"),
  mxAlgebra(c %*% t(c), name = "C"),
  mxAlgebra(A + C + e %*% t(e), name = "V")
)
ace_covariance <- list(
  mxAlgebra(r %x% top.A + top.C, name = "B"),
  mxAlgebra(rbind(cbind(top.V, B), cbind(B, top.V)), name = "S")
)

# OpenMx refuses a missing definition variable, even for an absent twin.
fill <- function(data, columns) {
  data[columns][is.na(data[columns])] <- 0
  data
}
