"""The formats of pickled estimators, and the migrations from earlier ones."""
