"""Random nests of structs and unions must be laid out as clang lays them out."""

import random
import shutil
import subprocess
from itertools import count

import pytest

from clwglint.ir.layout import field_path
from tests.frontend.reading import read

CLANG = shutil.which("clang-19") or shutil.which("clang")
SCALARS = ("char", "short", "int", "long", "float3", "uchar2", "double")


def aggregate(rng, names, depth, tag=""):
    members = " ".join(member(rng, names, depth) for _ in range(rng.randint(1, 3)))
    attribute = rng.choice(["", "", "", "__attribute__((packed))", "__attribute__((aligned(32)))"])
    return f"{rng.choice(['struct', 'union'])} {attribute} {tag} {{ char {next(names)}; {members} }}"


def member(rng, names, depth):
    name = next(names) + rng.choice(["", "", "[3]"])
    match rng.randrange(7) if depth else -1:
        case 0 | 1:
            return f"{aggregate(rng, names, depth - 1)};"
        case 2 | 3:
            return f"{aggregate(rng, names, depth - 1)} {name};"
        case 4:  # these two declare no member
            return f"{aggregate(rng, names, depth - 1, next(names))}; enum {{ {next(names)} }};"
    return f"{rng.choice(SCALARS)} {name};"


@pytest.mark.skipif(not CLANG, reason="needs clang")
def test_sizes_and_offsets_agree_with_clang():
    rng, names = random.Random(1), (f"m{number}" for number in count())
    text = "".join(
        f"typedef {aggregate(rng, names, 3)} T{n}; extern constant T{n} v{n};\n" for n in range(100)
    )
    claims = []
    for variable in read(text).variables:
        kind, name = variable.type, f"T{variable.name[1:]}"
        claims += [f"sizeof({name}) == {kind.size}", f"__alignof__({name}) == {kind.align}"]
        for field in named_fields(kind):
            offset = sum(step.offset for step in field_path(kind, field))
            claims.append(f"__builtin_offsetof({name}, {field}) == {offset}")
    text += "".join(f'_Static_assert({claim}, "");\n' for claim in claims)
    command = [CLANG, "-x", "cl", "-cl-std=CL2.0", "-target", "spir64", "-fsyntax-only", "-w", "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert (done.stderr, len(claims) > 400) == ("", True)


def named_fields(struct):
    for field in struct.fields:
        yield from [field.name] if field.name else named_fields(field.type)


def test_a_struct_cannot_hold_itself():
    [variable] = read("constant struct A { struct A { int x; } inner; int y; } v = {0};").variables
    assert variable.type.size == 8 and variable.type.fields[0].type is not variable.type
