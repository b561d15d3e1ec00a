"""Mutations of kernels and host programs. Most keep the syntax sound, so that they reach the analyses."""

from __future__ import annotations

import re
from random import Random

_TOKEN = re.compile(r"\s+|//[^\n]*|\w+(?:\.\d*f?)?|[-+*/%&|^<>=!]+|.")
_ALIKE = (
    "0 1 2 3 -1 31 33 255 65536 2147483647 4294967295u (1UL<<63) -9223372036854775807 0.5f 1e308 NAN 'a'",
    "+ - * / % << >> & | ^ && || < > <= >= == != ,",
    "= += -= *= /= %= <<= >>= &= |= ^=",
    "char uchar short int uint long ulong size_t bool half float double int2 uchar16 float3 void UNKNOWN",
    "local global constant private __local __global volatile const static",
    "get_local_id get_global_id get_group_id get_local_size get_global_size get_num_groups abs clz",
    "atomic_add atomic_xchg atomic_min min max mul24 rotate vload4 sub_group_broadcast shuffle",
    "if while switch",
    "break continue return",
)
_SWAPS = {word: words for words in map(str.split, _ALIKE) for word in words}
_STATEMENT = re.compile(r"(?m)^[ \t]+(?!(?:else|for|while)\b)(\w[^\n{}#/]*;)")
# What may stand around a statement, which is the `@`.
_SURROUNDINGS = (
    "{ @ }",
    "if (1) @",
    "if (0) ; else @",
    "if (get_group_id(0) < 9) @ else ;",
    "if (get_local_id(0) < 9) @",
    "for (int once = 0; once < 1; once++) @",
    "do @ while (0);",
    "switch (get_group_id(1)) { case 0: @ default: ; }",
    "again: @",
    "@;",
    "@ @",
    "\n#if 1\n@\n#else\nleft out\n#endif\n",
    "\n#define STEP @\nSTEP",
    "\n#define STEPS ; @ ;\nSTEPS",
    "\n#define AS_IS(...) __VA_ARGS__\nAS_IS(@)",
    "\n#define TWICE(...) do { __VA_ARGS__ __VA_ARGS__ } while (0)\nTWICE(@);",
    "\n#pragma unroll\nfor (int once = 0; once < 1; once++) { @ }",
)
_SPACES = (" /* } */ ", " // ;\n", " // \\\n;\n", "\\\n", "\n", "\t", "\f", " /* \udce9 \U0001f600 */ ")


def mutate(text: str, chance: Random, most: int = 8) -> str:
    """The code with up to `most` changes to what it does."""
    for _ in range(chance.randint(1, most)):
        (change,) = chance.choices((_swap_words, _move_line, _garble), (12, 4, 1))
        text = change(text, chance)
    return text


def restyle(text: str, chance: Random) -> str:
    """Much the same kernel, written in ways that make it harder to edit."""
    for _ in range(chance.randint(1, 5)):
        change = chance.choice((_surround, _surround, _respace, _join_lines, _hide_in_macro, _drop_braces))
        text = change(text, chance)
    return text


def _swap_words(text: str, chance: Random) -> str:
    """Put tokens of the same kinds in place of two."""
    tokens = _TOKEN.findall(text)
    words = [at for at, token in enumerate(tokens) if token.isalnum() or token in _SWAPS]
    for at in chance.sample(words, min(len(words), 2)):
        nearby = [token for token in tokens[max(at - 60, 0) : at + 60] if token.isidentifier()]
        tokens[at] = chance.choice(_SWAPS.get("0" if tokens[at].isdigit() else tokens[at], nearby) or ["x"])
    return "".join(tokens)


def _move_line(text: str, chance: Random) -> str:
    lines = text.splitlines(keepends=True) or [""]
    at = chance.randrange(len(lines))
    line = chance.choice(chance.choice((lines[max(at - 8, 0) : at + 8], lines, [""])))
    lines[at : at + chance.randint(0, 1)] = [line]
    return "".join(lines)


def _garble(text: str, chance: Random) -> str:
    tokens = _TOKEN.findall(text) or [""]
    at = chance.randrange(len(tokens))
    tokens[at : at + chance.randint(0, 4)] = chance.choices(tokens, k=chance.randint(0, 3))
    return "".join(tokens)


def replace_one(pattern: str | re.Pattern[str], form: str, text: str, chance: Random) -> str:
    """Put `form` in place of one match. An `@` in it stands for the match, or for its group if it has one."""
    if not (matches := list(re.finditer(pattern, text))):
        return text
    match = chance.choice(matches)
    start, end = match.span(match.re.groups)
    return text[:start] + form.replace("@", text[start:end]) + text[end:]


def _surround(text: str, chance: Random) -> str:
    return replace_one(_STATEMENT, chance.choice(_SURROUNDINGS), text, chance)


def _respace(text: str, chance: Random) -> str:
    for _ in range(4):
        text = replace_one(r"(?m)[(){};,\[\]](?=[^/\n]*;$|$)", "@" + chance.choice(_SPACES), text, chance)
    return text


def _join_lines(text: str, chance: Random) -> str:
    return re.sub(r"(?m)^([^#/\n]*)\n *(?=[^# ])", lambda m: chance.choice((m[0], m[1] + " ")), text)


def _hide_in_macro(text: str, chance: Random) -> str:
    """Give a macro's name to a few tokens, wherever they stand."""
    pieces = re.findall(
        r"\w+\([\w ]*\)|\w+\[[\w +-]*\]|\b(?:_*local|_*kernel|int|float|if|for)\b|[{};]", text
    )
    piece, name = chance.choice(pieces or [";"]), f"HIDDEN_{len(text)}"
    hidden = re.sub(rf"(?<!\w){re.escape(piece)}(?!\w)", lambda m: chance.choice((m[0], f" {name} ")), text)
    return f"#define {name} {piece}\n{hidden}"


def _drop_braces(text: str, _: Random) -> str:
    return re.sub(r"(?m)^( +(?:if|for|while) .*\))\s*\{([^;{}]*;)\s*\}", r"\1\2", text)
