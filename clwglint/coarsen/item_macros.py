"""The definitions that let a work-item play several items, and the names that the output gives them."""

from __future__ import annotations

from collections.abc import Collection
from math import prod
from textwrap import fill

from clwglint.coarsen.draft import Draft
from clwglint.launch import format_size

_COMMENT_WIDTH = 96
# The macro for each of these uses those others.
_NEEDS = {
    "get_global_linear_id": ("get_global_id", "get_global_size"),
    "get_global_id": ("get_local_id", "get_local_size"),
    "get_global_size": ("get_local_size",),
}


class ItemMacros:
    """Ids and sizes become macros of their own names, so that they change within the user's macros too."""

    def __init__(self, draft: Draft) -> None:
        self._kernel, self.sizes = draft.task.kernel, draft.task.sizes
        self.item = draft.fresh("item")
        self.count = draft.fresh("ITEMS")
        self.each = draft.fresh("FOR_EACH_ITEM")
        self.linear_id = draft.fresh(f"{self._kernel}_item_id")

    @property
    def is_played(self) -> str:
        """The test that leaves out the spare items, where the sizes do not divide."""
        return f"{self.linear_id}({self.item}) < {prod(self.sizes.old)}"

    def introduction(self, tab: str) -> str:
        """What stands once, before the first function that changes."""
        old, new = self.sizes
        real = "get_local_id(0)"
        for dimension in (1, 2):
            real += f" + {prod(new[:dimension])} * get_local_id({dimension})" * (new[dimension] > 1)
        about = (
            f"{self._kernel} was written for groups of {format_size(old)}, and `clwglint coarsen` has made "
            f"it run in groups of {format_size(new)}. Each work-item plays {self.sizes.played} items of the "
            "old group, in loops between the barriers. Launch as many groups as before, and build it with "
            "the same macros. This function gives an item's place in the old group. The macros below make "
            "ids and sizes those of the old launch."
        )
        comment = fill(about, _COMMENT_WIDTH, initial_indent="/* ", subsequent_indent=" * ")
        body = f"{tab}return {real} + {prod(new)} * {self.item};"
        return f"{comment} */\nsize_t {self.linear_id}(int {self.item})\n{{\n{body}\n}}\n\n"

    def definitions(self, words: Collection[str]) -> dict[str, str]:
        """By name, the `#define` of each macro that code with these words needs."""
        old, item = self.sizes.old, self.item
        place = f"{self.linear_id}({item})"
        ids = [
            place + f" / {prod(old[:d])}" * (prod(old[:d]) > 1) + f" % {old[d]}" * (prod(old[d + 1 :]) > 1)
            for d in range(3)
        ]
        wide = [d for d in range(3) if old[d] > 1]
        size = "(size_t)(" + "".join(f"(d) == {d} ? {old[d]} : " for d in wide) + "1)"
        test = f"{item} < {self.count}" + f" && {self.is_played}" * (not self.sizes.divides)
        x, y, z = (f"(get_global_id({d}) - get_global_offset({d}))" for d in range(3))
        planes = f"get_global_size(1) * {z}"
        in_groups = "get_group_id(d) * get_local_size(d) + get_local_id(d)"
        bodies = {
            self.count: f" {self.sizes.items}",
            self.each: f" for (int {item} = 0; {test}; {item}++)",
            "get_local_size": f"(d) ({size})",
            "get_enqueued_local_size": f"(d) ({size})",
            "get_global_size": "(d) (get_num_groups(d) * get_local_size(d))",
            "get_local_id": "(d) (" + "".join(f"(d) == {d} ? {ids[d]} : " for d in wide) + "0)",
            "get_global_id": f"(d) (get_global_offset(d) + {in_groups})",
            "get_local_linear_id": f"() {place}",
            "get_global_linear_id": f"() ({x} + get_global_size(0) * \\\n    ({y} + \\\n     {planes}))",
        }
        wanted = {*words, self.count} if self.each in words else set(words)
        for name, needs in _NEEDS.items():
            wanted.update(needs if name in wanted else ())
        return {name: f"#define {name}{body}" for name, body in bodies.items() if name in wanted}
