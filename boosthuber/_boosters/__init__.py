"""All that is known or guessed about XGBoost and LightGBM."""
