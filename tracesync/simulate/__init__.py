"""Networks and clocks in simulated time. They produce stamps for the real estimators."""
