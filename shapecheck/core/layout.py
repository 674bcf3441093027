"""Whether a layer reads batch and time where its input has them."""

from typing import NamedTuple

from shapecheck.core.axes import Axis, Claim, Role, Weight
from shapecheck.core.facts import LayerInput, Reduced
from shapecheck.core.judgement import Outcome
from shapecheck.core.layers import Layer, Layout
from shapecheck.core.tensors import Tensor


class Reading(NamedTuple):
    outcome: Outcome
    position: int = 0  # the axis that `claim` is about
    claim: Claim | None = None
    proven: bool = False
    doubtful: bool = False  # it reads what look like samples as steps, which consecutive rows may well be


def read_layout(fact: LayerInput) -> Reading:
    layer, x = fact.layer, fact.x
    if fact.packed:
        return Reading(Outcome.RIGHT)
    if x.rank == 2 and not x.guessed and layer.framework == "torch":
        return Reading(Outcome.PLAUSIBLE)  # one unbatched sequence, whatever the layout
    if x.rank != 3 or layer.positions is None:
        return Reading(Outcome.UNDECIDED)
    batch_at, time_at, _ = layer.positions
    batch, time = x.axes[batch_at], x.axes[time_at]
    on_batch, on_time = _others_say(batch, layer), _others_say(time, layer)

    against = [(time_at, on_time)] if on_time and on_time.role is Role.BATCH else []
    if on_batch and on_batch.role is Role.TIME:
        against.append((batch_at, on_batch))
    support = max(
        (c.weight for c, role in ((on_batch, Role.BATCH), (on_time, Role.TIME)) if c and c.role is role), default=0
    )

    if against:
        position, claim = max(against, key=lambda pair: pair[1].weight)
        needed = Weight.HINT if layer.layout is Layout.OMITTED else Weight.USE
        if claim.weight >= needed and claim.weight > support:
            if not batch.is_unit and not time.is_unit:
                # A dual-path model turns its array round between two layers whose layouts are both written.
                is_turned = claim.weight is Weight.USE and layer.layout is not Layout.OMITTED and time.identity.moved
                return Reading(Outcome.WRONG, position, claim, claim.weight >= Weight.INTENT and not is_turned)
            # Beside an axis of size 1, samples may be meant as steps, or steps be fed one by one.
            if (
                claim.weight is Weight.EVIDENCE
                and not x.axes[position].is_unit
                and _is_unambiguous(x.axes[position], claim)
            ):
                return Reading(Outcome.WRONG, position, claim, True)
            if claim.role is Role.TIME and claim.weight is Weight.INTENT and not batch.is_unit:
                return Reading(Outcome.WRONG, position, claim)
            if claim.role is Role.BATCH and claim.weight in (Weight.EVIDENCE, Weight.HINT) and not time.is_unit:
                return Reading(Outcome.UNDECIDED, doubtful=True)
    if support == Weight.EVIDENCE:
        return Reading(Outcome.RIGHT)
    arranged = time.identity.moved or batch.identity.moved or time.is_unit or batch.is_unit
    return Reading(Outcome.PLAUSIBLE if support or arranged else Outcome.UNDECIDED)


def _others_say(axis: Axis, layer: Layer) -> Claim | None:
    """The best claim on `axis`, leaving out layers that took the default, and those after `layer` that disagree."""
    best = None
    passed = False
    for claim in axis.identity.claims:
        passed |= claim.by is layer
        later_layer = passed and isinstance(claim.by, Layer) and layer.layout is not Layout.OMITTED
        # An author who moved an axis into place, and later averages over it, may well mean both.
        overruled = isinstance(claim.by, Reduced) and axis.identity.moved
        heeded = not overruled and claim.by is not layer and claim.weight is not Weight.DEFAULT and not later_layer
        if heeded and (best is None or claim.weight > best.weight):
            best = claim
    return best


def _is_unambiguous(axis: Axis, claim: Claim) -> bool:
    return claim.role is Role.TIME or axis.shuffle is not None


def may_be_unbatched(x: Tensor, claim: Claim) -> bool:
    """Whether what a layer took for the batch of `x` may be the steps of a single sequence."""
    return claim.weight < Weight.EVIDENCE and any(axis.identity.rank_in_doubt for axis in x.axes)


def layer_outcome(layer: Layer) -> Outcome:
    outcomes = {read_layout(fact).outcome for fact in layer.inputs}
    if Outcome.WRONG in outcomes:
        return Outcome.WRONG
    return Outcome.UNDECIDED if is_doubtful(layer) else max(outcomes, default=Outcome.UNDECIDED)


def is_doubtful(layer: Layer) -> bool:
    return layer.layout is Layout.OMITTED and any(read_layout(fact).doubtful for fact in layer.inputs)
