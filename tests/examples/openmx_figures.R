# Fits the files in examples/ with OpenMx, and writes openmx_figures.csv. Run it from the repository's root.
# The models are written here as matrices, and owe nothing to `twinlang export`.
suppressMessages(library(OpenMx))
mxOption(NULL, "Default optimizer", "SLSQP")
set.seed(1)

paths <- function(name, size, free = TRUE, start = 0.5) {
  labels <- if (size == 1) name else paste0(name, c("_m", "_c", "_u"))
  mxMatrix("Lower", size, size, free = free, values = if (free) start else 0, labels = labels, name = toupper(name))
}

# `parts` holds the matrices A, C, D and E, and `own` what each group needs for its means.
twin_model <- function(data, columns, parts, own, thresholds = NA) {
  group <- function(zygosity, additive, dominance) mxModel(
    zygosity, parts, own,
    mxMatrix("Full", 1, 2, values = c(additive, dominance), name = "r"),
    mxAlgebra(A %*% t(A) + C %*% t(C) + D %*% t(D) + E %*% t(E), name = "V"),
    mxAlgebra(r[1, 1] %x% (A %*% t(A)) + C %*% t(C) + r[1, 2] %x% (D %*% t(D)), name = "B"),
    mxAlgebra(rbind(cbind(V, B), cbind(B, V)), name = "Sigma"),
    mxAlgebra((A %*% t(A)) / V, name = "h2"),
    mxData(data[data$zyg == zygosity, -1], "raw"),
    mxExpectationNormal("Sigma", "M", columns, thresholds), mxFitFunctionML())
  mxModel("twins", group("MZ", 1, 1), group("DZ", 0.5, 0.25), mxFitFunctionMultigroup(c("MZ", "DZ")))
}
sources <- function(used, size = 1, start = 0.5) {
  lapply(c("a", "c", "d", "e"), function(name) paths(name, size, grepl(name, used), start))
}
means <- function(labels, start = 0) mxMatrix("Full", 1, length(labels), TRUE, start, labels, name = "M")

rows <- list()
record <- function(file, name, model, intervals = FALSE) {
  fit <- mxTryHard(model, extraTries = 5, silent = TRUE)
  errors <- fit$output$standardErrors[, 1]
  figures <- c(minus2ll = fit$output$fit, coef(fit))
  if (intervals) {
    limits <- mxRun(mxModel(fit, mxCI("MZ.h2")), intervals = TRUE, silent = TRUE)$output$confidenceIntervals
    figures <- c(figures, setNames(errors, paste("se", names(errors))), "lower h2" = limits[1], "upper h2" = limits[3])
  }
  rows[[length(rows) + 1]] <<- data.frame(file, model = name, figure = names(figures), value = round(figures, 5))
}
read <- function(file) read.csv(file.path("examples", paste0(file, ".csv")))

for (name in c("ace", "ae")) {
  model <- twin_model(read("bmi"), c("bmi1", "bmi2"), sources(name, start = 2), means(c("mu", "mu"), 24))
  record("bmi", name, model, intervals = TRUE)
}
record("skewed", "ace", twin_model(read("skewed"), c("P1", "P2"), sources("ace"), means(c("mu", "mu"))))
record("hidden_moderator", "ae", twin_model(read("hidden_moderator"), c("P1", "P2"), sources("ae"), means(c("mu", "mu"))))

cases <- read("diagnosis")
cases[-1] <- mxFactor(cases[-1], 0:1)
liability <- list(mxMatrix("Zero", 1, 2, name = "M"), mxMatrix("Full", 1, 2, TRUE, 1, "P_t1", name = "T"))
parts <- c(sources("ac")[1:3], mxAlgebra(sqrt(1 - A^2 - C^2), name = "E"))
record("diagnosis", "ace", twin_model(cases, c("case1", "case2"), parts, liability, "T"))

births <- read("birthweight")
columns <- c("weight1", "anxiety1", "weight2", "anxiety2")
record("birthweight", "chol", twin_model(births, columns, sources("ace", 2), means(rep(c("mu_m", "mu_p"), 2))))

# Anxiety is regressed on a copy of weight, as a definition variable, and shares no factor with it.
births[c("m1", "m2")] <- births[c("weight1", "weight2")]
apart <- lapply(sources("ace", 2), function(each) { each$free[2, 1] <- FALSE; each$values[2, 1] <- 0; each })
curved <- list(
  mxMatrix("Full", 1, 4, TRUE, 0, c("mu_m", "mu_p", "beta1", "beta2"), name = "b"),
  mxMatrix("Full", 1, 2, labels = c("data.m1", "data.m2"), name = "m"),
  mxAlgebra(b[1, 2] + b[1, 3] %x% m + b[1, 4] %x% (m * m), name = "p"),
  mxAlgebra(cbind(b[1, 1], p[1, 1], b[1, 1], p[1, 2]), name = "M"))
record("birthweight", "nlmain", twin_model(births, columns, apart, curved))

write.csv(do.call(rbind, rows), "tests/examples/openmx_figures.csv", row.names = FALSE, quote = FALSE)
message("OpenMx ", packageVersion("OpenMx"))
