"""When to answer: the abstention head, alpha, the accuracy bound, the gates and the metrics."""
