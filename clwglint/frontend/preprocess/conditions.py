"""The value of an `#if`, and which `#if` is to blame for code that was left out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from clwglint.frontend.libraries import c_ast
from clwglint.frontend.literals import read_character, read_number
from clwglint.frontend.parse.cursor import Unreadable
from clwglint.frontend.parse.expressions import ExpressionParser
from clwglint.frontend.tokens import (
    KERNEL_KEYWORDS,
    NOWHERE,
    Passage,
    Text,
    Token,
    is_name,
    spell,
    token_type,
)
from clwglint.ir.folding import COMPARISONS, fold_binary, fold_unary, wrap
from clwglint.ir.program import Gap
from clwglint.ir.types import LONG, ULONG, Scalar

OPENING = ("if", "ifdef", "ifndef")
CONTINUING = ("elif", "elifdef", "elifndef", "else")
INCLUDING = ("include", "include_next", "import")
ALL_REMOVED = "the preprocessor removed every kernel"


def holds(tokens: list[Token]) -> bool:
    """Evaluate a condition whose macros have been expanded. Raises `ValueError` if it is malformed."""
    return _holds(*[str(int(t.value == "true")) if is_name(t.value) else t.value for t in tokens])


@lru_cache(maxsize=1 << 12)
def _holds(*words: str) -> bool:
    numbers = [Token(token_type(word), word, "", NOWHERE) for word in words]
    if not numbers:
        raise ValueError("the condition is empty")
    try:
        return _evaluate(ExpressionParser(numbers).parse_whole_expression())[0] != 0
    except Unreadable as error:
        raise ValueError(error.message) from error


def _evaluate(node: c_ast.Node) -> tuple[int, Scalar]:
    """In a condition, every integer is as wide as `long`."""
    match node:
        case c_ast.Constant(type="CHAR_CONST"):
            return read_character(node.value), LONG
        case c_ast.Constant(type="NUMBER"):
            number, _ = read_number(node.value)
            if isinstance(number, int):
                return number, ULONG if "u" in node.value.lower() or number >> 63 else LONG
        case c_ast.UnaryOp(op="+" | "-" | "~" | "!"):
            value, kind = _evaluate(node.expr)
            return fold_unary(node.op, value, kind), LONG if node.op == "!" else kind
        case c_ast.TernaryOp() if node.iftrue:
            return _evaluate(node.iftrue if _evaluate(node.cond)[0] else node.iffalse)
        case c_ast.BinaryOp(op="&&"):
            return int(bool(_evaluate(node.left)[0] and _evaluate(node.right)[0])), LONG
        case c_ast.BinaryOp(op="||"):
            return int(bool(_evaluate(node.left)[0] or _evaluate(node.right)[0])), LONG
        case c_ast.BinaryOp():
            return _arithmetic(node.op, _evaluate(node.left), _evaluate(node.right))
    raise ValueError("it is not an integer expression")


def _arithmetic(op: str, left: tuple[int, Scalar], right: tuple[int, Scalar]) -> tuple[int, Scalar]:
    kind = left[1] if op in ("<<", ">>") or right[1] is LONG else ULONG
    value = fold_binary(op, wrap(left[0], kind), wrap(right[0], kind), kind)
    if value is None:
        raise ValueError("it divides by zero")
    return value, LONG if op in COMPARISONS else kind


@dataclass(slots=True, eq=False, repr=False)
class Branch:
    """One branch of a conditional."""

    test: Passage
    previous: Branch | None  # of the same conditional
    outer: Branch | None

    @property
    def tests(self) -> list[Passage]:
        """From the `#if` to this branch."""
        tests: list[Passage] = []
        branch: Branch | None = self
        while branch:
            tests.append(branch.test)
            branch = branch.previous
        return tests[::-1]


def enclosing_branches(text: Text) -> dict[Passage, Branch | None]:
    enclosing: dict[Passage, Branch | None] = {}
    branch = None
    for passage in text.passages:
        if passage.directive in OPENING:
            branch = Branch(passage, None, branch)
        elif passage.directive in CONTINUING and branch:
            branch = Branch(passage, branch, branch.outer)
        elif passage.directive == "endif" and branch:
            branch = branch.outer
        else:
            enclosing[passage] = branch
    return enclosing


def arm_ends(text: Text) -> dict[int, int]:
    """For each test, the `#elif`, `#else` or `#endif` that ends its arm, both as indices of passages."""
    ends: dict[int, int] = {}
    open_arms: list[int] = []
    for index, passage in enumerate(text.passages):
        if passage.directive in OPENING:
            open_arms.append(index)
        elif open_arms and passage.directive in (*CONTINUING, "endif"):
            if text.passages[start := open_arms.pop()].directive != "else":
                ends[start] = index
            if passage.directive != "endif":
                open_arms.append(index)
    return ends


def tested_names(tests: list[Passage]) -> list[str]:
    names = (token.value for test in tests for token in test.tokens if token.type == "ID")
    return [name for name in dict.fromkeys(names) if name != "defined"]


def removed_kernels(text: Text, outcomes: Mapping[Passage, bool]) -> Gap | None:
    """The first conditional that left out a kernel, given how each test that was made came out."""
    cleared: set[Branch] = set()
    for branch in _branches_with_kernels(text):
        gap = None
        inner: Branch | None = branch
        while inner and inner not in cleared:  # outwards, as the outermost branch not taken is to blame
            cleared.add(inner)
            taken = next((t for t in inner.tests if outcomes.get(t, t.directive == "else")), None)
            if taken is not inner.test:
                gap = _blame(taken or inner.test, held=taken is not None)
            inner = inner.outer
        if gap:
            return gap
    return None


def _branches_with_kernels(text: Text) -> Iterator[Branch]:
    """Those that hold the keyword, or define a macro for it that the code uses."""
    used = {token.value for passage in text.passages if passage.directive is None for token in passage.tokens}
    for passage, branch in enclosing_branches(text).items():
        words = [token.value for token in passage.tokens]
        if not branch or not any(keyword in words for keyword in KERNEL_KEYWORDS):
            continue
        if passage.directive is None or (passage.directive == "define" and words[0] in used):
            yield branch


def _blame(test: Passage, held: bool) -> Gap:
    condition = f"#{test.directive} {spell(test.tokens)}"
    reason = f"{ALL_REMOVED}, as `{condition}` is {'true' if held else 'false'}"
    names = tested_names([test])
    if not names:
        return Gap(test.span, reason, "enable the code, or leave the file out of the run", whole=True)
    options = " ".join(f"-D {name}=..." for name in names)
    if not {"__OPENCL_C_VERSION__", "__OPENCL_VERSION__"}.isdisjoint(names):
        options = "--std"
    elif test.directive in ("ifdef", "ifndef"):
        is_defined = held == (test.directive == "ifdef")
        options = f"--build-options=-U{names[0]}" if is_defined else f"-D {names[0]}"
    return Gap(test.span, reason, f"pass the options that the host builds it with: {options}", whole=True)
