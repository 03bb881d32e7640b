# Writes the R files that test_formats.py reads.
twins <- data.frame(
  fam = 1:4,
  zyg = factor(c("MZ", "DZ", NA, "MZ"), levels = c("MZ", "DZ")),
  mood = factor(c("low", "high", "low", NA), levels = c("low", "high"), ordered = TRUE),
  count = c(1L, NA, 3L, 4L),
  smokes = c(TRUE, NA, FALSE, TRUE),
  name = c("Zo\u00eb", NA, "b", "c"),
  x = c(1.5, NA, 2, 3),
  numerals = factor(c(10, 20, 10, 5)),
  dob = as.Date(c("1969-12-31", NA, "1980-02-29", "1970-01-01")),
  seen = as.POSIXct(c("1970-01-01 00:10", NA, "1980-01-01 00:00", "2000-07-01 23:30"), tz = "Europe/Amsterdam")
)
twins$scaled <- scale(c(1, 1, 1, 5))
twins$labelled <- structure(
  c(1, 2, 9, 1), labels = c(female = 1, male = 2), na_values = 9,
  class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double")
)
twins$items <- matrix(1:8, 4)
class(twins) <- c("tbl_df", "tbl", "data.frame")
saveRDS(twins, "twins.rds")

other <- data.frame(y = 1:3, y = 4:6, z = 7:9, check.names = FALSE)
double <- function(x) 2 * x
fitted <- lm(z ~ 1, other)
save(twins, other, double, fitted, file = "workspace.RData", compress = "xz")
saveRDS(1:3, "vector.rds")
