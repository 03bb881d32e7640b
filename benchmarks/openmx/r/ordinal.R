# A Cholesky ACE model of two ordinal traits of three categories, with age as a definition variable.
# Each trait's unique variance is what the rest leaves of 1, which is quicker than an mxConstraint.
build <- function(data) {
  traits <- c("x1", "y1", "x2", "y2")
  cuts <- sapply(data[traits[1:2]], function(x) qnorm(cumsum(prop.table(table(x)))[1:2]))
  data[traits] <- mxFactor(data[traits], levels = 0:2)
  twin_model(
    data,
    c(
      ace_paths(matrix(c(0.55, 0.1, 0, 0.55), 2))[1:2], ace_variances[1:2],
      mxMatrix("Stand", 2, 2, free = TRUE, values = 0.3, lbound = -0.99, ubound = 0.99, labels = "v", name = "V"),
      free("b", 1, 2, 0), free("tau", 2, 2, cuts)
    ),
    c(
      ace_covariance,
      mxMatrix("Full", 1, 1, labels = "data.age", name = "years"),
      mxAlgebra(years %x% cbind(top.b, top.b), name = "means"),
      mxAlgebra(cbind(top.tau, top.tau), name = "thresholds"),
      mxExpectationNormal("S", "means", dimnames = traits, thresholds = "thresholds")
    )
  )
}
