"""The one model of good and bad labels."""
