"""Checked arrays, quantiles, samples, sums across workers, and compilation."""
