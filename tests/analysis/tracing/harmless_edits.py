"""Edits that keep the faults of a file's last kernel. Each returns the new text, or None if it cannot."""

import re
from dataclasses import dataclass, replace

_KERNEL = re.compile(
    r"(?P<before>.*)(?P<head>\b(?:__)?kernel\b[^;{]*?\bvoid\s+\w+\s*)\((?P<parameters>[^{]*)\)\s*\{"
    r"(?P<body>.*)\}\s*",
    re.DOTALL,
)
_LOCAL = re.compile(
    r"^ *(?P<type>(?:volatile )?(?:__)?local (?:\w+ )+(?:\{.*\} )?)(?P<names>\w[^;=]*);\n", re.MULTILINE
)
_DECLARED = re.compile(r"\b(?:u?(?:char|short|int|long)|float|double|size_t|event_t)\d*[ *]+(\w+) *[=;,[]")
_DECLARED_AFTER_COMMA = re.compile(r", (\w+) = ")


@dataclass(frozen=True)
class KernelSource:
    before: str  # the options, macros and helpers
    head: str  # from `kernel` to the kernel's name
    parameters: str
    local_variables: str  # their declarations, which must stay in the kernel's outermost block
    body: str

    @classmethod
    def parse(cls, text):
        parts = _KERNEL.fullmatch(re.sub(r" *//(?! args:).*", "", text))
        local_variables = "".join(found[0] for found in _LOCAL.finditer(parts["body"]))
        body = _LOCAL.sub("", parts["body"])
        return cls(parts["before"], parts["head"], parts["parameters"], local_variables, body)

    def text(self, body, new_parameter=None):
        parameters = ", ".join(filter(None, [self.parameters, new_parameter]))
        return f"{self.before}{self.head}({parameters})\n{{\n{self.local_variables}{body}}}\n"

    @property
    def parameter_names(self):
        return re.findall(r"(\w+)\s*(?:,|$)", self.parameters)


def guard_on_argument(source):
    return source.text(f"    if (new_mode == 5) {{{source.body}    }}\n", "int new_mode")


def return_on_flag(source):
    return source.text(f"    if (*new_flag) return;{source.body}", "__global const int *new_flag")


def return_unless_flag(source):
    return source.text(f"    if (!*new_flag) return;{source.body}", "__global const int *new_flag")


def offset_from_argument(source):
    return _offset(source, "new_offset", "int new_offset")


def offset_from_buffer(source):
    return _offset(source, "new_offsets[0]", "__global const int *new_offsets")


def _offset(source, amount, parameter):
    buffers = re.findall(r"global\b[^,*]*\*\s*(?:restrict )?(\w+)\s*(?:,|$)", source.parameters)
    moves = "".join(f"    {name} += {amount};\n" for name in buffers)
    return source.text(moves + source.body, parameter) if buffers else None


def move_into_helper(source):
    """Local arrays are passed as they are, and other local variables by address."""
    parameters, arguments, body = [source.parameters], source.parameter_names, source.body
    for declaration in _LOCAL.finditer(source.local_variables):
        for name, extents in re.findall(r"(\w+)((?:\[.*?\])*)", declaration["names"]):
            if "{" in declaration["type"] or (extents and re.search(rf"sizeof\W*{name}\b", body)):
                return None  # a parameter could not have the same type, or the same size
            parameters.append(declaration["type"] + (name + extents if extents else f"*{name}"))
            arguments.append(name if extents else f"&{name}")
            body = body if extents else re.sub(rf"(?<![.>])\b{name}\b", f"(*{name})", body)
    helper = f"void new_helper({', '.join(parameters)})\n{{{body}}}\n"
    return replace(source, before=source.before + helper).text(f"    new_helper({', '.join(arguments)});\n")


def rename(source):
    """Give the parameters and variables names that say nothing, in the options too."""
    text = source.text(source.body)
    declared = [
        *source.parameter_names,
        *_DECLARED.findall(source.local_variables + source.body),
        *_DECLARED_AFTER_COMMA.findall(source.body),
    ]
    members = re.findall(r"(?:\.|->)(\w+)", text)
    names = {name: f"v{number}_" for number, name in enumerate(declared) if name not in members}
    return re.sub(r"--(?:local|global)-\w+|\w+", lambda word: names.get(word[0], word[0]), text)


EDITS = (
    guard_on_argument,
    return_on_flag,
    return_unless_flag,
    offset_from_argument,
    offset_from_buffer,
    move_into_helper,
    rename,
)
