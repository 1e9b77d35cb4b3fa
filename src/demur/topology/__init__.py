"""The shape of a model's feature space, and its keywords. The mathematics takes plain arrays."""
