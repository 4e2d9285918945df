//! Vectorised CPU kernels for convolutional networks, forward and backward.
