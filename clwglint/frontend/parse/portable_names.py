"""What the names that portability layers commonly define stand for, for when nothing does define them."""

from __future__ import annotations

import re
from collections.abc import Container
from functools import lru_cache
from typing import Literal, TypeAlias

from clwglint.frontend.libraries import c_ast
from clwglint.source import HOLE

Sync: TypeAlias = Literal["barrier", "warp barrier", "fence"]

# The keywords are spelt KERNEL, GLOBAL_MEM, CL_LOCAL and so on.
_KEYWORD = (
    r"(?:(?!(?:within|in|no|non|not|is)_)[a-z]+_)??(kernel|global|local|constant|shared)"
    r"(?:_(?:as|vk|fq|mem|memory|space|arg|ptr|addr|address|dynamic|qualifier))*"
)
_HELPER = r"inline|device|static|func|within|helper|declspec|private|internal|local"
_ENTRY = r"kernel|entry|^global$"

_SYNC_WORDS = r"all|block|cl|cta|do|full|global|gpu|group|items?|lds|local|mem|memory|ocl|shared|threads?"
_SYNC = (
    rf"(?:[a-z]+_)??(?P<words>(?:(?:{_SYNC_WORDS}|work|wg|sub|warps?|wave|wavefront|simd"
    r"|barrier|sync|synchroni[sz]e|fence)_?)+)"
)
_DOUBTFUL = r"(?:no|not|skip|maybe|opt|optional|cond|if|debug|dbg|host|grid|device|compiler)_"
_WARP = 32
_ITEM_ID = r"(?i)(?:get_)?(?:lane|thread|item|local|[lt])_?(?:id|idx|index|x)?(?:\(0\))?"
_QUERY = r"(?:GET_)?(LOCAL_ID|GLOBAL_ID|GROUP_ID|LOCAL_SIZE|GLOBAL_SIZE|NUM_GROUPS)_?([012XYZ]?)"
# The short names that PyOpenCL gives its own kernels.
_SHORT_QUERY = r"(LID|GID|LDIM|GDIM)_([012])"
_SHORT_QUERIES = {"LID": "local_id", "GID": "group_id", "LDIM": "local_size", "GDIM": "num_groups"}


def is_placeholder(name: str) -> bool:
    """Whether the name stands for text that a template or a host program fills in."""
    return "$" in name or HOLE in name


@lru_cache(maxsize=1 << 12)
def keyword_meant(macro: str) -> str | None:
    """The address space, or `kernel`, that the name of a macro suggests."""
    match = None if is_placeholder(macro) else re.fullmatch(_KEYWORD, macro.strip("_").lower())
    return match and match[1].replace("shared", "local")


def suggests_helper(macro: str) -> bool:
    """Whether a macro before a function's name seems to mark it as no kernel."""
    return bool(re.search(_HELPER, macro.lower()))


def suggests_kernel(macro: str) -> bool:
    return bool(re.search(_ENTRY, macro.strip("_").lower())) and "within" not in macro.lower()


@lru_cache(maxsize=1 << 12)
def sync_meant(macro: str) -> Sync | None:
    """What a statement such as `SYNC_THREADS;` or `localBarrier();` does, if its name leaves no doubt."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", macro).strip("_").lower()
    match = None if re.match(_DOUBTFUL, name) else re.fullmatch(_SYNC, name)
    if match is None or not re.search("barrier|sync|fence", match["words"]):
        return None
    # `memoryBarrier` makes no item wait, in the languages that have it.
    if re.search("fence|mem(?:ory)?_?barrier", name):
        return "fence"
    if re.search("warp|wave|simd|sub", name):
        return "warp barrier"
    is_plain = "barrier" in name or re.search("thread|group|block|local|wg|cta|item|^sync$", name)
    return "barrier" if is_plain else None


def splits_a_warp(condition: c_ast.Node) -> bool:
    """Whether a test is like `lid < 16`, so that it lets through fewer items than a warp has."""
    match condition:
        case c_ast.BinaryOp(op="<" | "==", left=left, right=c_ast.Constant(value=bound)):
            is_small = bound.isdecimal() and len(bound) < 3 and int(bound) < _WARP
            return is_small and bool(re.fullmatch(_ITEM_ID, left.coord.text))
    return False


def query_meant(macro: str, names: Container[str]) -> tuple[str, int | None] | None:
    """The work-item function that a macro such as `LOCAL_ID` stands for, and its dimension if it names one.

    `names` are all those in the file. A size is more often a number, unless the ids have such names too.
    """
    if short := re.fullmatch(_SHORT_QUERY, macro):
        return (f"get_{_SHORT_QUERIES[short[1]]}", int(short[2])) if "LID_0" in names else None
    match = re.fullmatch(_QUERY, macro)
    if match is None:
        return None
    if "_ID" not in match[1]:
        ids = ("GROUP_ID",) if match[1] == "NUM_GROUPS" else ("LOCAL_ID", "GLOBAL_ID")
        if not any(macro.replace(match[1], name) in names for name in ids):
            return None
    return f"get_{match[1].lower()}", "012XYZ".index(match[2]) % 3 if match[2] else None
