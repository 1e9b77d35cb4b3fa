"""From tokens to `Scores`: the multitask CNN and the linear model."""
