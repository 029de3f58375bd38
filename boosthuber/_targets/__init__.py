"""From assessed labels to the final model of each target."""
