"""Which one rule explains a value that breaks its declaration or a Keras model's declared input."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shapecheck.core.axes import Role
from shapecheck.core.facts import DeclaredValue, ModelInput
from shapecheck.core.findings import Change, Finding, Note, Repair
from shapecheck.core.rule import Rule
from shapecheck.core.sizes import Size, differ, is_assumed, number, same, spell
from shapecheck.core.tensors import Tensor
from shapecheck_rules._wording import because

Expected = Sequence[tuple[str, Role | None, Size | None]]


class Mismatch(NamedTuple):
    rule: str
    problem: str
    help: str
    position: int | None = None  # the axis whose role is the proof
    reconciled: bool = False  # Keras makes it fit, silently


def check_declarations(rule: Rule) -> None:
    """Let `rule` report the mismatches that it explains."""

    @rule.on(DeclaredValue)
    def against_declaration(fact: DeclaredValue) -> Iterator[Finding]:
        found = _mismatch(fact.x, fact.expected)
        if found and found.rule == rule.name:
            notes = [Note(fact.declared_at, f'{fact.name} is declared "{fact.text}"'), _proof(fact.x, found)]
            proven = not is_assumed(*(axis.size for axis in fact.x.axes))
            yield rule.finding(
                fact.site, f"{fact.name} {fact.x!r} {found.problem}", help=found.help, notes=notes, proven=proven
            )

    @rule.on(ModelInput)
    def against_model(fact: ModelInput) -> Iterator[Finding]:
        found = _mismatch(fact.x, _keras_axes(fact))
        if found and (found.rule if found.rule != "declared-shape" else "feature-count") == rule.name:
            shape = ", ".join("None" if size is None else spell(size) for size in fact.expected)
            notes = [Note(fact.declared_at, f"the model's input is declared ({shape})"), _proof(fact.x, found)]
            lenient = found.reconciled and (found.rule != "window-length" or fact.any_length)
            sizes = [size for size in (*fact.expected, *(axis.size for axis in fact.x.axes)) if size is not None]
            repair = None
            if found.rule == "missing-feature-axis" and found.reconciled and fact.x.library == "numpy":
                repair = Repair("add a feature axis", (Change("feature-axis", fact.site),))
            finding = rule.finding(
                fact.site,
                f"{fact.name or 'the input'} {fact.x!r} {found.problem}",
                help=found.help,
                notes=notes,
                proven=not lenient and not is_assumed(*sizes),
            )
            yield finding._replace(repair=repair)


def _proof(x: Tensor, found: Mismatch) -> Note | None:
    return None if found.position is None else because(found.position, x.axes[found.position])


def _keras_axes(fact: ModelInput) -> Expected:
    """Only the sizes are declared; roles are named for the choice of a rule, and not held against the data."""
    roles: list[Role | None] = [None] * len(fact.expected)
    if len(roles) == 3:
        roles = [Role.BATCH, Role.TIME, Role.FEATURE]
    elif len(roles) == 2 and fact.x.rank == 2 and fact.x.axes[1].role() is Role.TIME:
        roles = [Role.BATCH, Role.TIME]
    return [("", role, size) for role, size in zip(roles, fact.expected, strict=True)]


def _mismatch(x: Tensor, expected: Expected) -> Mismatch | None:
    if x.rank != len(expected):
        return None if x.guessed else _rank_mismatch(x, expected)
    roles = [role for _, role, _ in expected]
    misfits = [p for p, (_, _, size) in enumerate(expected) if size is not None and differ(size, x.axes[p].size)]
    crossed = [
        p
        for p, (label, role, _) in enumerate(expected)
        if label and role and x.axes[p].role() not in (role, None, Role.ROW) and not x.axes[p].is_unit
    ]
    if Role.TIME in roles and Role.FEATURE in roles:
        time, feature = roles.index(Role.TIME), roles.index(Role.FEATURE)
        sizes_swapped = any(
            p in misfits and same(expected[p][2] or 0, x.axes[q].size) for p, q in ((time, feature), (feature, time))
        )
        sizes_swapped &= all(
            expected[p][2] is None or not differ(expected[p][2] or 0, x.axes[q].size)
            for p, q in ((time, feature), (feature, time))
        )
        proof = next(
            (
                p
                for p, other in ((feature, Role.TIME), (time, Role.FEATURE))
                if p in crossed and x.axes[p].role() is other
            ),
            None,
        )
        if sizes_swapped and x.axes[time].role() is Role.TIME:
            if len(misfits) == 2:
                return Mismatch(
                    "time-feature-swap", "is declared with time and feature swapped", "declare (steps, features)", time
                )
        elif sizes_swapped or proof is not None:
            return Mismatch(
                "time-feature-swap",
                "has its time and feature axes swapped",
                f"swap axes {time} and {feature}: .swapaxes({time}, {feature})",
                proof,
            )
    if roles[:2] == [Role.BATCH, Role.TIME] and [axis.role() for axis in x.axes[:2]] == [Role.TIME, Role.BATCH]:
        crossed.append(0)
    for position in crossed:
        if {roles[position], x.axes[position].role()} == {Role.BATCH, Role.TIME}:
            return Mismatch(
                "batch-as-time",
                "has its batch and time axes swapped",
                "swap the two axes with .swapaxes, or correct the declaration",
                position,
            )
    for position in misfits:
        label, role, size = expected[position]
        sizes = f"{spell(x.axes[position].size)} {{}}, not {spell(size or 0)}"
        if role is Role.FEATURE:
            return Mismatch(
                "feature-count",
                "has " + sizes.format("features"),
                "size the model from the data's last axis, or select the columns that it expects",
            )
        if role is Role.TIME:
            return Mismatch(
                "window-length",
                "has " + sizes.format("steps"),
                "cut all windows with the length that the model is built for",
                reconciled=True,
            )
        return Mismatch(
            "declared-shape",
            "has " + sizes.format(f"along {label if label.isidentifier() else f'axis {position}'}"),
            "correct the value or its declaration",
        )
    if crossed:
        return Mismatch(
            "declared-shape",
            f"does not have {expected[crossed[0]][0]} on axis {crossed[0]}",
            "correct the value or its declaration",
            crossed[0],
        )
    return None


def _rank_mismatch(x: Tensor, expected: Expected) -> Mismatch:
    def fits(part: Expected) -> bool:
        pairs = zip(x.axes, part, strict=True)
        return not any(
            (size is not None and differ(size, axis.size))
            or (role and axis.role() not in (role, None, Role.ROW) and (label or axis.role() is Role.TIME))
            for axis, (label, role, size) in pairs
        )

    ends_in_one = bool(expected) and number(expected[-1][2]) == 1
    if x.rank > len(expected):
        only_unit = x.rank == len(expected) + 1 and x.axes[-1].is_unit
        if len(expected) < 2 and not only_unit:
            return Mismatch(
                "declared-shape", f"has {x.rank} axes, not {len(expected)}", "correct the value or its declaration"
            )
        help = "remove the last axis: [..., 0]" if only_unit else "remove the axis that is too many, or declare it"
        return Mismatch("extra-axis", f"has {x.rank} axes, not {len(expected)}", help, reconciled=only_unit)
    if x.rank == len(expected) - 1 and x.rank:
        batched, featured = (
            expected[0][1] is Role.BATCH or not expected[0][0],
            expected[-1][1] is Role.FEATURE or not expected[-1][0],
        )
        pinned = any(
            size is not None and same(size, axis.size) for axis, (_, _, size) in zip(x.axes, expected[1:], strict=True)
        )
        if batched and fits(expected[1:]) and (pinned or x.axes[0].role() is Role.TIME or not featured):
            return Mismatch(
                "missing-batch-axis", "has no batch axis", "add one in front: [None]", reconciled=ends_in_one
            )
        if featured:
            return Mismatch(
                "missing-feature-axis",
                "has no feature axis",
                "add one at the end, for one feature: [..., None]",
                reconciled=ends_in_one,
            )
    return Mismatch("declared-shape", f"has {x.rank} axes, not {len(expected)}", "correct the value or its declaration")
