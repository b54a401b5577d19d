"""What the benchmarks share.

Contenders import these modules, so only `generators` imports more than the standard library at its top.
"""
