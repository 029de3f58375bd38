"""The wide suite: how often a default fails on a real table, and how badly."""
