"""Rewrites a kernel so that each work-item plays several, and the kernel runs in smaller groups.

An *item* is a work-item of the original launch. A *meeting* is what a whole group does together: a barrier,
an async copy, a collective, or a call that leads to one. A *region* is a run of statements with no meeting,
and gets one loop over the items that a work-item plays. `rewrite.py` has the steps in order.
"""
