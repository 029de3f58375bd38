"""Measurements behind the published figures. Run them from the checkout with `python -m`."""
