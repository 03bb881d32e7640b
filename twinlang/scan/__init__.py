"""One model fitted to each of many traits of the same families."""
