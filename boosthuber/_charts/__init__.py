"""The charts that the reports and `boosthuber.plot` share. They need matplotlib."""
