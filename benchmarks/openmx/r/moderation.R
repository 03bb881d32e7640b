# Model (3): a Cholesky of M and P in which a copy of M, as a definition variable, moderates the paths to P.
build <- function(data) {
  data[c("m1", "m2")] <- data[c("M1", "M2")]
  slopes <- function(name) {
    labels <- c(NA, paste0(name, "_common"), NA, paste0(name, "_unique"))
    mxMatrix("Full", 2, 2, free = !is.na(labels), labels = labels, name = name)
  }
  start <- t(chol(cov(data[c("M1", "P1")]) / 3))
  twin_model(
    data,
    c(ace_paths(start), lapply(c("da", "dc", "de"), slopes), free("mu", 1, 2, colMeans(data[c("M1", "P1")]))),
    c(
      mxAlgebra(cbind(top.a, top.c, top.e) + data.m1 * cbind(top.da, top.dc, top.de), name = "L1"),
      mxAlgebra(cbind(top.a, top.c, top.e) + data.m2 * cbind(top.da, top.dc, top.de), name = "L2"),
      mxAlgebra(vec2diag(cbind(r, r, 1, 1, 0, 0)), name = "R"),
      mxAlgebra(L1 %*% R %*% t(L2), name = "B"),
      mxAlgebra(rbind(cbind(L1 %*% t(L1), B), cbind(t(B), L2 %*% t(L2))), name = "S"),
      mxAlgebra(cbind(top.mu, top.mu), name = "means"),
      mxExpectationNormal("S", "means", dimnames = c("M1", "P1", "M2", "P2"))
    )
  )
}
