"""A user's table as the two jobs see it: numeric features, labels and each row's place."""
