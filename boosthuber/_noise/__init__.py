"""The mixture of good and bad labels that the objectives train with."""
