"""Mutation testing of the C kernels and the numerical Python."""
