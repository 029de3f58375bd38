"""The parts of `RobustBoostRegressor`, the scikit-learn estimator around either booster."""
