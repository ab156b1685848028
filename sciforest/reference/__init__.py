"""The papers' algorithms as plain functions, in the papers' symbols.

Nothing here is fast, and nothing imports more than NumPy and the standard library. The compiled
kernels must give the same results, so sums run in a fixed order and every tie has a rule.
"""
