"""The kernel compiler, its cache, and the intrinsics that kernels use."""
