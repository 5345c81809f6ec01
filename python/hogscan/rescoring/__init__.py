"""Second stages: stronger classifiers for the candidates of the linear scan."""
