"""The language server.

`server` speaks the protocol, and `schedule` decides what is checked when. The checking itself (`check`,
`neighbours`, `notices`) is done in a process of its own (`worker`), which imports nothing of pygls.
"""
