"""Apply rewrites to one graph, each only if it leaves the graph sound."""

from collections import Counter
from collections.abc import Callable, Sequence

from interp.errors import ModelError, PatternError
from interp.ir import DType, Operation, Tensor
from interp.ops.registry import is_stateful
from interp.passes.draft import Draft
from interp.passes.editor import Editor, Position, origins_of, same_storage
from interp.passes.matching import Match, Replacement, Rule

type Veto = Callable[[str, Sequence[Operation]], bool]
"""Gets a rule's name and the operations that it would replace. True keeps them as they are."""
type Sweep = Callable[[Rewriter], None]
"""A rewrite that no pattern describes. It goes through the graph by itself, and either uses
`Rewriter.offer`, or asks `allows`, edits the graph and calls `count_change`."""

# So many rewrites in a row at one place of the graph can only be rules that undo each other.
_MOST_REWRITES_IN_A_ROW = 10_000


class Rewriter:
    """Runs rules and sweeps. A veto, a count or a refusal goes by the name of the one at work."""

    def __init__(self, editor: Editor, veto: Veto | None = None) -> None:
        self.editor = editor
        self.counts: Counter[str] = Counter()
        """How often each rule has changed the graph."""
        self.refusals: list[str] = []
        """Why replacements that rules offered were unsound."""
        self._veto = veto
        self._at_work = ""

    def sweep(self, sweep: Sweep) -> None:
        self._at_work = sweep.__name__
        sweep(self)
        self.editor.commit()

    def apply(self, rules: Sequence[Rule]) -> None:
        """Go through the graph once, trying the rules on each operation and on what replaces it."""
        ordered = sorted(rules, key=lambda rule: rule.priority)
        candidates: dict[tuple[str, DType], list[Rule]] = {}

        def rules_for(operation: Operation) -> list[Rule]:
            key = operation.kind, operation.outputs[0].dtype
            if key not in candidates:
                candidates[key] = [rule for rule in ordered if rule.starts_at(*key)]
            return candidates[key]

        for operation in self.editor.graph.operations:
            if operation.outputs and rules_for(operation):
                self._settle(operation, rules_for)
        self.editor.commit()

    def allows(self, operations: Sequence[Operation]) -> bool:
        """Whether they may be replaced: none has state or effects, and there is no veto."""
        if any(map(is_stateful, operations)):
            return False
        return not (self._veto and self._veto(self._at_work, operations))

    def count_change(self) -> None:
        self.counts[self._at_work] += 1

    def offer[Drafted: Draft](
        self, draft: Drafted, build: Callable[[Drafted], Replacement]
    ) -> bool:
        """Fill the draft with `build`, and put it in the graph if it is sound and allowed."""
        try:
            results = _checked_results(draft.outputs, build(draft))
        except ModelError as error:
            self.refusals.append(f"{self._at_work} at {draft.operations[0].label}: {error}")
            return False
        if results and self.allows(draft.operations) and self._splice(draft, results):
            self.count_change()
            return True
        return False

    def _splice(self, draft: Draft, results: dict[Tensor, Tensor]) -> bool:
        """Put the draft in the graph, if it has a place there. `results` maps old outputs to new.

        A new operation *adopts* the old tensor as its output. Where the new value is one that
        exists already, the old tensor is *aliased*: its readers are given that value.
        """
        editor, operations, new = self.editor, draft.operations, draft.new_operations
        made = {tensor for operation in new for tensor in operation.outputs}
        adopted = {value: old for old, value in results.items() if value in made}
        aliased = {
            old: adopted.get(v, v) for old, v in results.items() if adopted.get(v) is not old
        }
        needed = [*(t for operation in new for t in operation.operands), *results.values()]
        place = self._place(operations, list(results), needed)
        if place is None or not all(editor.can_stand_for(v, old) for old, v in aliased.items()):
            return False
        if len(set(aliased.values())) < len(aliased) and not editor.outputs.isdisjoint(aliased):
            return False  # one tensor cannot take the names of two
        origins = origins_of(operations)
        for operation in new:
            operation.origins = operation.origins or origins
            operation.inputs = [t and adopted.get(t, t) for t in operation.inputs]
            operation.outputs = [adopted.get(t, t) for t in operation.outputs]
        replaced = dict.fromkeys(editor.producers[old] for old in results)
        for operation in replaced:
            editor.remove(operation)
        editor.insert(new, place)
        for old, value in aliased.items():
            editor.substitute(value, old)
        editor.prune(tensor for operation in new for tensor in operation.outputs)
        editor.prune(tensor for operation in replaced for tensor in operation.operands)
        return True

    def _place(
        self, operations: Sequence[Operation], outputs: list[Tensor], needed: list[Tensor]
    ) -> Position | None:
        """A place after all that the replacement needs and before all that need it, if any."""
        editor, positions = self.editor, self.editor.positions
        if not set(outputs).isdisjoint(needed):
            return None
        last = max(positions[operation] for operation in operations)
        if len(outputs) == 1:
            return last
        readers = (r for tensor in outputs for r in editor.readers(tensor) if r not in operations)
        place = min([last, *(positions[reader] for reader in readers)])
        sources = (editor.producers[tensor] for tensor in needed if tensor in editor.producers)
        return place if all(positions[source] < place for source in sources) else None

    def _settle(self, start: Operation, rules_for: Callable[[Operation], list[Rule]]) -> None:
        """Rewrite an operation, and then whatever replaces it, until no rule applies."""
        pending, rewrites = [start], 0
        while pending:
            operation = pending.pop()
            if operation not in self.editor.positions:
                continue
            for rule in rules_for(operation):
                if match := self._try(rule, operation):
                    pending += reversed(match.new_operations)
                    rewrites += 1
                    if rewrites > _MOST_REWRITES_IN_A_ROW:
                        raise PatternError(f"the rule {rule.name!r} keeps rewriting {start.label}")
                    break

    def _try(self, rule: Rule, root: Operation) -> Match | None:
        self._at_work = rule.name
        for match in rule.matches(root, self.editor):
            if self._is_eligible(rule, match) and self.offer(match, rule.replacement):
                return match
        return None

    def _is_eligible(self, rule: Rule, match: Match) -> bool:
        editor, operations = self.editor, match.operations
        for operation in operations:
            if rule.needs_shapes and not editor.knows_shapes(operation):
                return False
            if rule.dtype is not None and operation.outputs[0].dtype != rule.dtype:
                return False
            inner = [tensor for tensor in operation.outputs if tensor not in match.outputs]
            survives = rule.shared and len(inner) == len(operation.outputs)
            if not survives and any(self._is_read_outside(t, operations) for t in inner):
                return False
        return True

    def _is_read_outside(self, tensor: Tensor, operations: list[Operation]) -> bool:
        readers = self.editor.readers(tensor)
        return tensor in self.editor.outputs or any(each not in operations for each in readers)


def _checked_results(outputs: list[Tensor], replacement: Replacement) -> dict[Tensor, Tensor]:
    if replacement is None:
        return {}
    values = [replacement] if isinstance(replacement, Tensor) else replacement
    if len(values) != len(outputs):
        raise ModelError(f"expected {len(outputs)} value(s), found {len(values)}")
    for old, value in zip(outputs, values):
        if not same_storage(value, old) or (old.shape_is_known and value.shape != old.shape):
            raise ModelError(f"{value!r} cannot stand for {old!r}: their types differ")
    return dict(zip(outputs, values))
