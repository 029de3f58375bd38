"""Which labels are wrong, and why: one assessment for the estimator, audit and comparison."""
