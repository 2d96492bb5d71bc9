"""`python -m benchmarks.card` tests and times the CUDA back end on a card, and writes a page of figures."""
