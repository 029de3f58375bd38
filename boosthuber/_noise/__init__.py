"""What labels and residuals show of themselves: ties, codes, gaps and a share of faults."""
