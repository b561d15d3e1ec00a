"""Holds a kernel to the memory and the arguments that it is given.

It reads only the kernel and its `Launch`, so it serves a host, the settings and a recording alike. `walker`
follows single work-items, `access_faults` judges what they touch, and `arguments` compares types.
"""
