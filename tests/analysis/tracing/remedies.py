"""Reads the help of a finding as a user would, and makes the edits that it names."""

import re
from collections.abc import Callable
from typing import NamedTuple

_BARRIER = r"(?P<barrier>barrier\(\w+\))"
_PLACE = (
    r"(?:just before|at the (?:start|end) of the loop on"
    r"|between the (?:two statements|read and the write) on) line \d+"
)
_ATTRIBUTE = r"(?P<attribute>__attribute__\(\(reqd_work_group_size\([\d, ]+\)\)\))"


class Remedy(NamedTuple):
    """One of the edits that a help may offer."""

    name: str
    wording: str  # its group `settings`, if it has one, is the text of a settings file
    # Takes the file, the match of the wording and the finding, and returns the mended file. Where the edit
    # takes judgement, there is no such function or it returns None, and `worked_remedies.py` has examples.
    apply: Callable[[str, re.Match, dict], str | None] | None = None


def remedies_in(help_text):
    """Each remedy that a help offers, with the match of its wording. Fails on words that it does not know."""
    found = [(remedy, match) for remedy in REMEDIES if (match := re.search(remedy.wording, help_text))]
    rest = help_text
    for _, match in found:
        rest = rest.replace(match[0], "")
    assert found and re.fullmatch(r"(?:[ ,;.]|or)*", rest), f"no remedy understands {rest!r} in {help_text!r}"
    return found


def _start_of_line(text, line):
    return sum(len(each) + 1 for each in text.split("\n")[: int(line) - 1])


def _insert(text, at, addition):
    return text[:at] + addition + text[at:]


def _substitute(text, line, pattern, replacement):
    """Replace the first match from the start of a line on."""
    start = _start_of_line(text, line)
    rest, count = re.subn(pattern, replacement, text[start:], count=1)
    assert count, f"no {pattern} from line {line} on"
    return text[:start] + rest


def _past_bracket(text, opening):
    """The offset after the bracket that closes the one at `opening`."""
    depth = 0
    for at in range(opening, len(text)):
        depth += (text[at] in "({") - (text[at] in ")}")
        if not depth:
            return at + 1
    raise AssertionError("a bracket is not closed")


def _past_statement(text, start):
    first = re.compile(r"\s*(?://.*\s*)*(\{|(?:if|for|while)\b|)").match(text, start)
    if first[1] == "{":
        return _past_bracket(text, first.start(1))
    if not first[1]:
        return text.index(";", first.end()) + 1
    end = _past_statement(text, _past_bracket(text, text.index("(", first.end())))
    otherwise = first[1] == "if" and re.compile(r"\s*else\b").match(text, end)
    return _past_statement(text, otherwise.end()) if otherwise else end


def _add_barrier(text, barrier, place):
    """The lines keep their numbers."""
    line = place.split()[-1]
    start = _start_of_line(text, line)
    if place.startswith("just before"):
        return _insert(text, start, f"{barrier};")
    if place.startswith("between the two statements"):
        return _insert(text, _past_statement(text, start), f" {barrier};")
    if place.startswith("between the read and the write"):
        split = rf"float held = \2; {barrier}; \1 = held;"
        return _substitute(text, line, r"(\S.*?) = (.*?);", split)
    keyword = re.compile(r"\b(?:for|while|do)\b").search(text, start)
    if text[start : keyword.start()].strip() == "}":  # a `do` loop goes by the line of its `while`
        openings = re.finditer(r"\bdo(?= \{)", text[:start])
        keyword = [each for each in openings if _past_statement(text, each.end()) > start][-1]
    body = keyword.end() if keyword[0] == "do" else _past_bracket(text, text.index("(", keyword.end()))
    end = _past_statement(text, body)
    first, last = (f"{barrier};", "") if "start" in place else ("", f"{barrier};")
    return f"{text[:body]} {{{first}{text[body:end]}{last}}}{text[end:]}"


def _add_barriers(text, match, finding):
    if match["fence"]:
        text = _substitute(text, match["line"], rf"{match['fence']}\(.*?\)", match["replacement"])
    for place in re.findall(_PLACE, match[0]):
        text = _add_barrier(text, match["barrier"] or match["replacement"], place)
    return text


def _add_options(text, options):
    """The last of two values for an option counts."""
    return _substitute(text, 1, r"^// args:.*", rf"\g<0> {options}")


def _leave_unchanged(text, match, finding):
    return text


def _declare_one_group(text, match, finding):
    size = re.search(r"local size ([\dx]+)", str(finding["evidence"]))
    size = size[1].replace("x", ",") if size else "64"
    return _add_options(text, f"--local-size {size} --global-size {size}")


def _widen_scope(text, match, finding):
    return _substitute(text, finding["location"]["line"], r"memory_scope_\w+", match["scope"])


def _add_flag(text, match, finding):
    return _substitute(text, finding["location"]["line"], r"barrier\w*\(", rf"\g<0>{match['flag']} | ")


def _widen_barrier(text, match, finding):
    return _add_flag(_widen_scope(text, match, finding), match, finding)


def _drop_global_flag(text, match, finding):
    return _substitute(text, finding["location"]["line"], "CLK_GLOBAL_MEM_FENCE", "CLK_LOCAL_MEM_FENCE")


def _wait_earlier(text, match, finding):
    """None if no variable holds the copy's event at that line."""
    lines, before = text.split("\n"), _start_of_line(text, match["line"])
    for line in (place["line"] for place in finding["related"]):
        if event := re.search(r"([\w\[\]]+) = \w+\(", lines[line - 1]):
            is_overwritten = f" {event[1]} = " in text[_start_of_line(text, line + 1) : before]
            return None if is_overwritten else _insert(text, before, f"wait_group_events(1, &{event[1]});")
    return None


def _count_events(text, match, finding):
    available = re.search(r"leads to only (\d+)", finding["message"])[1]
    return _substitute(text, finding["location"]["line"], r"(?<=wait_group_events\()\w+", available)


def _clear_variable(text, match, finding):
    """None for a `__local` argument, whose size the kernel does not state."""
    name = match["name"]
    declaration = re.compile(r".*;").match(text, _start_of_line(text, finding["related"][0]["line"]))
    if not declaration:
        return None
    item, items = (
        "get_local_id(1) * get_local_size(0) + get_local_id(0)",
        "get_local_size(0) * get_local_size(1)",
    )
    loop = f"for (size_t at = {item}; at < sizeof({name}); at += {items}) ((__local char *)&{name})[at] = 0;"
    return _insert(text, declaration.end(), f" {loop} barrier(CLK_LOCAL_MEM_FENCE);")


def _declare_size(text, match, finding):
    text = re.sub(r"__attribute__\(\(reqd_work_group_size\(.*?\)\)\)", "", text)
    return _substitute(text, 1, r"(?m)^(?:__)?kernel\b", rf"\g<0> {match['attribute']}")


def _relaunch(text, match, finding):
    sizes = (f"--{kind}-size {match[kind].replace('x', ',')}" for kind in ("local", "global") if match[kind])
    return _add_options(_declare_size(text, match, finding), " ".join(sizes))


# fmt: off
REMEDIES = (
    # Races
    Remedy("add barriers",
           rf"(?:add {_BARRIER} {_PLACE}|replace (?P<fence>\w+) on line (?P<line>\d+) with "
           rf"(?P<replacement>barrier\(\w+\)))(?:, and add one {_PLACE})*", _add_barriers),
    Remedy("declare lock-step",
           r"if all your devices run (?P<width>\d+) items in lock-step, "
           r"set `(?P<settings>lock-step: (?P=width))` in \.clwglint\.yaml", _leave_unchanged),
    Remedy("declare one group",
           "If the kernel always runs as one group, say so with --global-size or in the settings",
           _declare_one_group),
    Remedy("widen the atomic",
           r"the scope of the atomic leaves out (?:other groups|the other work-item): "
           r"use (?P<scope>memory_scope_\w+)", _widen_scope),
    Remedy("separate the stores", "if the two stores are not meant for the same element, correct the index"),
    Remedy("use an atomic", "use an atomic"),
    Remedy("combine after a barrier",
           "give each work-item an element of its own and combine them after a barrier"),
    Remedy("own element",
           "no barrier helps here: correct the index so that each work-item has an element of its own"),
    Remedy("private variable", "use a private variable"),
    Remedy("one item writes", "let only one item write"),
    Remedy("guard only the accesses",
           "only some work-items get here, so a barrier cannot go here: restructure the code so that all "
           f"of them reach a {_BARRIER} between the two accesses, and guard only the accesses"),
    Remedy("split the statement",
           r"split the statement on line \d+ in two, one for each access, "
           f"and put a {_BARRIER} that all items reach between them"),
    Remedy("split the kernel",
           r"nothing inside a kernel orders different groups: split it at line \d+ into two kernels"),
    Remedy("combine in a second kernel",
           "let each group write a result of its own and combine them in a second kernel"),
    Remedy("index by group", "make the index differ between groups"),
    Remedy("one group writes", "let only one group write"),
    Remedy("another buffer", "groups run in any order: write to another buffer"),
    Remedy("move to a second kernel", "move one of the accesses to a second kernel"),

    # Fences
    Remedy("add a flag", r"add (?P<flag>CLK_\w+) to the barrier's flags", _add_flag),
    Remedy("widen the barrier",
           r"give the barrier (?P<scope>memory_scope_\w+), and (?P<flag>CLK_\w+) among its flags",
           _widen_barrier),
    Remedy("drop a flag",
           "(?:leave CLK_GLOBAL_MEM_FENCE out|replace CLK_GLOBAL_MEM_FENCE with CLK_LOCAL_MEM_FENCE): "
           "on some devices a global fence waits for all pending stores", _drop_global_flag),

    # Async copies
    Remedy("wait earlier",
           r"pass the copy's event to wait_group_events before line (?P<line>\d+); "
           "a barrier does not wait for a copy", _wait_earlier),
    Remedy("count events",
           "pass the number of events, not of copies: copies that share an event count once", _count_events),
    Remedy("wait on every path", "keep the copy's event, and pass it to wait_group_events on every path"),

    # Unset reads and overruns
    Remedy("write every element",
           r"write every element of (?P<name>\w+) that is read, with a neutral value where there is no data, "
           "and put a barrier before other items read it", _clear_variable),
    Remedy("correct the index", "^correct the index"),
    Remedy("guard the access", "keep this item from the access"),
    Remedy("enlarge", r"if the index is right, make \w+ larger"),

    # Group sizes and banks
    Remedy("declare the size",
           f"declare the size that you launch, such as {_ATTRIBUTE}, so that any other is refused",
           _declare_size),
    Remedy("relaunch",
           r"launch it with local size (?P<local>[\dx]+)(?:, of which the global size must be a multiple,"
           r"|, round the global size up to (?P<global>[\dx]+) with the spare items idle,)?"
           f" and declare {_ATTRIBUTE}", _relaunch),
    Remedy("follow the size", "make the code follow get_local_size"),
    Remedy("start at a power of two",
           "start the stride at a power of two, and skip each partner that lies past the last element"),
    Remedy("pad", r"pad the (?:rows of \w+|stride) from \d+ elements to \d+"),
    Remedy("lay out anew", "lay the data out so that neighbouring items use neighbouring elements"),
)
# fmt: on
