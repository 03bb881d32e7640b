"""Start values, restarts and signs: from an estimator to its best optimum."""
