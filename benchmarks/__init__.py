"""One module a benchmark. Each defines `measure()`, which returns its figures by name.

A benchmark that sets `BY_DEFAULT = False` runs only when it is named.
"""
