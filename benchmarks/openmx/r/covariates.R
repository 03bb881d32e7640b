# ACE with age and sex as definition variables, started from a regression.
build <- function(data) {
  regression <- lm(P1 ~ age1 + male1, data)
  twin_model(
    fill(data, c("age1", "age2", "male1", "male2")),
    c(ace_paths(matrix(sigma(regression) / sqrt(3))), ace_variances, free("b", 1, 3, coef(regression))),
    c(
      ace_covariance,
      mxMatrix("Full", 3, 2, values = 1, name = "X",
               labels = c(NA, "data.age1", "data.male1", NA, "data.age2", "data.male2")),
      mxAlgebra(top.b %*% X, name = "means"),
      mxExpectationNormal("S", "means", dimnames = c("P1", "P2"))
    )
  )
}
