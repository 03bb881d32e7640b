# ACE for a liability of variance 1, with sex as a definition variable.
# E is what A and C leave, which is quicker than an mxConstraint.
build <- function(data) {
  threshold <- qnorm(1 - mean(data$P1, na.rm = TRUE))
  data[c("P1", "P2")] <- mxFactor(data[c("P1", "P2")], levels = 0:1)
  twin_model(
    fill(data, c("male1", "male2")),
    c(
      ace_paths(matrix(sqrt(1 / 3)))[1:2], ace_variances[1:2], mxMatrix("Unit", 1, 1, name = "V"),
      free("b", 1, 1, 0), free("tau", 1, 1, threshold)
    ),
    c(
      ace_covariance,
      defined("male", c("male1", "male2")),
      mxAlgebra(top.b %*% male, name = "means"),
      mxAlgebra(cbind(top.tau, top.tau), name = "thresholds"),
      mxExpectationNormal("S", "means", dimnames = c("P1", "P2"), thresholds = "thresholds")
    )
  )
}
