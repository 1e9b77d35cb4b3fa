"""The multitask CNN: the network, its lookup kernels, GradInp and the training loop."""
