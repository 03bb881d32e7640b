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

# For a model with A, C and V: each trait's three shares, and each kind's correlations.
with_shares <- function(model) {
  model <- mxModel(model, mxAlgebra(cbind(diag2vec(A), diag2vec(C), diag2vec(V - A - C)) / (diag2vec(V) %*% cbind(1, 1, 1)),
                                    name = "shares"))
  if (nrow(model$a) == 1) return(model)
  mxModel(model, mxAlgebra(cbind(vechs(cov2cor(A)), vechs(cov2cor(C)), vechs(cov2cor(V - A - C))), name = "correlations"))
}

share_names <- function(model) {
  entries <- function(name, rows) sprintf("%s[%d,%d]", name, rep(seq_len(rows), 3), rep(1:3, each = rows))
  traits <- nrow(model$a)
  c(entries("shares", traits), entries("correlations", choose(traits, 2)))
}

parameter_names <- function(model) names(omxGetParameters(model))
