"""The project of the `kernels` benchmark."""
