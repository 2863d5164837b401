"""The mathematics of clocks: estimators, the drift fit and maps between clocks. Numbers only, no files."""
