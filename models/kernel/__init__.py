"""The fast forms of the decoder's linear layers and attention on a CPU. Numba compiles them on first use."""
