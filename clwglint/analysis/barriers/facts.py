"""What is found out about loops that wait."""

from typing import NamedTuple

from clwglint.ir import nodes as ir
from clwglint.ir.types import Space


class Wait(NamedTuple):
    """A loop that cannot go on until someone else stores to shared memory."""

    loop: ir.Loop | ir.Goto
    poll: ir.Expr  # the read or the atomic
    space: Space
    is_lock: bool  # the poll also claims what it finds free
    is_for_host: bool = False  # the poll's scope takes in the host, and the kernel never stores there
