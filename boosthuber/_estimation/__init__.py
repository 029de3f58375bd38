"""One trainer, one cross-fit, and what the estimator builds from them."""
