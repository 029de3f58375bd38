"""One training run, from predictions to derivatives. It is told the booster's traits."""
