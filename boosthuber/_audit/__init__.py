"""The audit: which labels are wrong, why, and what they should be."""
