# Twins with their parents, siblings, spouses and children, under assortment and transmission.
# The equilibrium is three free parameters under three constraints, as in Keller et al. (2009).
people <- c(
  "twin1", "twin2", "father", "mother", paste0("sib", 1:4), "spouse1", "spouse2",
  paste0("child", rep(1:2, each = 4), letters[1:4])
)

# The name of the algebra that gives two people's covariance.
relationship <- function(one, other) {
  roles <- sub("[0-9].*", "", sub("father|mother", "parent", c(one, other)))
  one_side <- gsub("\\D", "", one) == gsub("\\D", "", other)
  if (one == other) return("top.V")
  switch(paste(sort(roles), collapse = " "),
    "twin twin" = "twins",
    "parent parent" = "top.mates",
    "parent twin" = , "parent sib" = "top.offspring",
    "sib twin" = , "sib sib" = "top.sibs",
    "parent spouse" = "top.parent_in_law",
    "sib spouse" = "top.sib_in_law",
    "child parent" = "top.grandchild",
    "child sib" = "top.nephew",
    "spouse spouse" = "spouses",
    "spouse twin" = if (one_side) "top.mates" else "twin_in_law",
    "child twin" = if (one_side) "top.offspring" else "twin_nephew",
    "child spouse" = if (one_side) "top.offspring" else "spouse_nephew",
    "child child" = if (one_side) "top.sibs" else "cousins"
  )
}

# Something's covariance with a child, from its covariances with the parent's trait and genes.
with_child <- function(trait, genes) {
  sprintf("top.a / 2 * (%2$s + %1$s * top.r * top.delta / top.V) + top.m * %1$s * (1 + top.r)", trait, genes)
}

algebras <- function(...) {
  formulas <- list(...)
  unname(Map(mxAlgebraFromString, formulas, name = names(formulas)))
}

build <- function(data) {
  columns <- paste0("P_", people)
  labels <- matrix(paste0(outer(people, people, Vectorize(relationship)), "[1,1]"), length(people))
  group <- function(name, twins, genes_trait, genes) {
    mxModel(
      name,
      algebras(
        twins = twins, twin_in_law = "top.r * twins", spouses = "top.r^2 * twins",
        twin_nephew = with_child("twins", genes_trait), spouse_nephew = "top.r * twin_nephew",
        genes_nephew = with_child(genes_trait, genes), cousins = with_child("twin_nephew", "genes_nephew")
      ),
      mxMatrix("Symm", length(people), length(people), labels = labels, name = "S"),
      mxExpectationNormal("S", "top.means", dimnames = columns),
      mxData(data[data$zyg == name, columns], "raw"), mxFitFunctionML()
    )
  }
  starts <- c(a = 0.5, d = 0.4, s = 0.4, e = 0.5, m = 0.05, r = 0.1, q = 1, delta = 0.5, V = 1)
  mxModel(
    "top",
    unname(Map(free, names(starts), 1, 1, starts)),
    mxMatrix("Full", 1, length(people), free = TRUE, values = 0, labels = "mu", name = "means"),
    algebras(
      w = "delta * m * (1 + r)", parental = "2 * a * w + 2 * m^2 * V * (1 + r)",
      sibs = "a^2 * (q - 0.5) + parental + s^2 + d^2 / 4", sib_genes = "a * (q - 0.5) + w",
      mates = "r * V", offspring = with_child("V", "delta"), parent_in_law = "r * offspring", sib_in_law = "r * sibs",
      grandchild = with_child("offspring", "delta * (1 + r) / 2"), nephew = with_child("sibs", "sib_genes")
    ),
    mxConstraint(q == 1 + r * delta^2 / V),
    mxConstraint(delta == a * q + w),
    mxConstraint(V == a^2 * q + parental + d^2 + s^2 + e^2),
    group("MZ", "top.V - top.e^2", "top.delta", "top.q"),
    group("DZ", "top.sibs", "top.sib_genes", "top.q - 0.5"),
    mxFitFunctionMultigroup(c("MZ", "DZ"))
  )
}

# Each source's share of the variance, and that of twice the gene-environment covariance.
with_shares <- function(model) {
  mxModel(model, mxAlgebra(cbind(a^2 * q, d^2, s^2, e^2, parental - 2 * a * w, 2 * a * w) %x% solve(V), name = "shares"))
}
share_names <- function(model) sprintf("shares[1,%d]", 1:6)

# Without the three that only hold the equilibrium.
parameter_names <- function(model) setdiff(names(omxGetParameters(model)), c("q_1", "delta_1", "V_1"))
