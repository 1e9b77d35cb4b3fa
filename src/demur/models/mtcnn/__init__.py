"""The multitask CNN: tokens, the lookup kernels, GradInp, the loss and the training loop."""
