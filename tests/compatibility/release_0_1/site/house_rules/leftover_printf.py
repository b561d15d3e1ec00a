from clwglint.ir import types
from clwglint.ir.nodes import BuiltinCall, Loop
from clwglint.ir.walk import Visitor, walk
from clwglint.plugin import Rule


class Branches(Visitor):
    def __init__(self):
        self.count = 0

    def visit_If(self, node):
        self.count += 1
        self.visit_children(node)


class LeftoverPrintf(Rule):
    name = "leftover-printf"
    level = "warning"

    def check_file(self, file):
        program = file.program
        counts = len(program.functions), len(program.kernels), len(program.variables), program.version
        yield self.finding(f"file {counts}", program.functions[0].span.at(), level="note")

    def check_kernel(self, kernel):
        branches = Branches()
        branches.visit_children(kernel.function.body)
        for loop in (node for node in kernel.nodes if isinstance(node, Loop)):
            for node in walk(loop):
                if isinstance(node, BuiltinCall) and node.builtin.name == "printf":
                    is_typed = type(node.type).__module__ == types.__name__
                    yield self.finding(
                        f"{kernel.function.name} {kernel.local_size} {branches.count} {is_typed}",
                        node.span.at("left over?"),
                        related=[loop.span.at("in this loop")],
                        flow=[kernel.function.span.at("from here")],
                        evidence={"version": str(kernel.file.program.version)},
                        help="remove it",
                    )
