# The Cholesky ACE model of every trait in the table. With one trait it is the plain ACE model.
build <- function(data) {
  first <- grep("1$", names(data), value = TRUE)
  start <- t(chol(cov(data[first], use = "complete.obs") / 3))
  twin_model(
    data,
    c(ace_paths(start), ace_variances, free("mu", 1, length(first), colMeans(data[first], na.rm = TRUE))),
    c(
      ace_covariance,
      mxAlgebra(cbind(top.mu, top.mu), name = "means"),
      mxExpectationNormal("S", "means", dimnames = c(first, sub("1$", "2", first)))
    )
  )
}
