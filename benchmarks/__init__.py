"""The benchmarks. `python -m benchmarks` runs them all and writes docs/benchmarks.md.

Each test is a table of that page: its docstring gives the heading and the text, and each of its
parameters a row.
"""
