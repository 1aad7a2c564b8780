"""From series to features and on to coordinates, the same way in a fit and in a prediction."""

import math
from typing import Any, NamedTuple

import numpy as np

from gpufx.backend import Backend, Work
from gpufx.backend.constants import STRETCH_BLOCK, STRETCH_TAPS
from gpufx.backend.limits import chunk_size
from gpufx.backend.scheduler import map_chunks, map_rows
from gpufx.inputs.arrays import Array
from gpufx.profiles import extraction
from gpufx.profiles.catalogue import catalogue
from gpufx.profiles.definition import Profile, lean_profile
from gpufx.profiles.plan import Plan, plan_of
from gpufx.profiles.relations import RelationPlan, Relations, plan_relations, relate
from gpufx.profiles.stretches import Stretches, StretchPlan, draw_stretches, match, plan_stretches

# Neighbouring parts' features say much the same, so a quarter of them is as accurate as all.
_PARTS_KEPT = 0.25
_STRETCHES = 80  # of each size and source
# Past so many channels each keeps fewer features, down to a share.
_FULL_CHANNELS, _LEAST_SHARE = 6, 0.25
_CONSTANT = 1e-6  # a feature that varies less is rounding
_LAUNCHES = 150


class Embedding(NamedTuple):
    """A table holds each channel's profile, the length, the stretches, and the relations."""

    profile: Profile
    channels: int
    stretches: Stretches | None
    relations: Relations | None

    @classmethod
    def of(cls, values: np.ndarray, rows: np.ndarray, rng: np.random.RandomState) -> "Embedding":
        """For standardised series (cases, channels, n), which are the training `rows`."""
        _, channels, n = values.shape
        share = min(max(_FULL_CHANNELS / channels, _LEAST_SHARE), 1.0)
        count = STRETCH_BLOCK * round(share * _STRETCHES / STRETCH_BLOCK)
        return cls(
            lean_profile(n)._replace(kept=(share, share * _PARTS_KEPT)),
            channels,
            draw_stretches(values, rows, count, rng),
            Relations.of(channels, n) if channels > 1 else None,
        )

    def borders(self) -> list[int]:
        """The columns at which the table's four blocks end."""
        others = [math.prod(own.shape) if own else 0 for own in (self.stretches, self.relations)]
        return np.cumsum([self.channels * len(catalogue(self.profile).group), 1, *others]).tolist()

    def plan(self) -> "EmbeddingPlan":
        return EmbeddingPlan(
            plan_of(self.profile),
            self.stretches and plan_stretches(self.stretches, self.profile.length),
            self.relations and plan_relations(self.relations),
            self.channels * extraction.series_bytes(self.profile) + 16 * self.borders()[-1],
            case_operations(self.profile, self.channels),
        )


class EmbeddingPlan(NamedTuple):
    profile: Plan
    stretches: StretchPlan | None
    relations: RelationPlan | None
    case_bytes: float
    case_operations: float


class Scaling(NamedTuple):
    """Turns some columns of a table into coordinates. All are float32 but `columns`."""

    columns: Array
    mean: Array
    spread: Array
    shift: Array
    weight: Array

    def apply(self, backend: Backend, table: Array) -> Array:
        """Standardise, let no outlier count for more than two deviations, centre and weigh."""
        xp, shape = backend.xp, (table.shape[0], self.columns.shape[0])
        numbers = xp.stack([self.mean, 0.5 / self.spread, self.shift, self.weight])
        out = xp.empty(shape, dtype=xp.float32, device=backend.device)
        backend.squash(backend.asarray(table), self.columns, numbers, out)
        return out


def case_operations(profile: Profile, channels: int) -> float:
    stretches = 7 * STRETCH_TAPS * _STRETCHES * profile.length
    return channels * (extraction.operations(profile) + stretches)


def embedding_work(profile: Profile, count: int, channels: int, landmarks: int) -> Work:
    products = landmarks * channels * 3000  # a product's multiply-add is worth a third of another
    return Work(count * (case_operations(profile, channels) + products), _LAUNCHES, single=True)


def _table(backend: Backend, values: Array, lengths: Array, plan: EmbeddingPlan) -> Array:
    xp, (count, _, n) = backend.xp, values.shape
    profiles = extraction.features(backend, xp.reshape(values, (-1, n)), plan.profile)
    blocks = [xp.reshape(profiles, (count, -1)), xp.astype(lengths[:, None], xp.float32)]
    if plan.stretches is not None:
        blocks.append(match(backend, values, plan.stretches))
    if plan.relations is not None:
        blocks.append(relate(backend, values, plan.relations))
    return xp.concat(blocks, axis=1)


def _scaled(
    backend: Backend, values: Array, lengths: Array, plan: EmbeddingPlan, how: Any
) -> tuple[Array]:
    table = _table(backend, values, lengths, plan)
    scaled = isinstance(how, Scaling)
    return (how.apply(backend, table) if scaled else backend.xp.take(table, how, axis=1),)


def embed(
    backend: Backend, values: Array, lengths: Array, plan: EmbeddingPlan, how: "Scaling | Array"
) -> Array:
    """Coordinates by a `Scaling`, or else the given columns. All arrays lie on the backend."""
    count, channels, n = values.shape
    multiple = extraction.side_by_side(n, channels)
    size = chunk_size(backend, count, plan.case_bytes, plan.case_operations, multiple)
    return map_rows(backend, _scaled, [values, lengths], plan, how, size=size, label="features")[0]


def squash_in_place(backend: Backend, table: Array) -> Array:
    """Squash and centre each column, without labels. Returns a `Scaling`'s mean, spread, shift."""
    count, width = table.shape
    size = chunk_size(backend, width, 16 * count, 100 * count, multiple=256)
    parts = map_chunks(backend, _squash_columns, [range(width)], table, size=size, local=True)
    return backend.xp.concat([part for _, part in parts], axis=1)


def _squash_columns(backend: Backend, columns: range, table: Array) -> Array:
    xp, part = backend.xp, table[:, columns.start : columns.stop]
    offsets = part - part[:1, :]  # so that equal values have no spread at all
    middle = xp.mean(offsets, axis=0)
    offsets -= middle
    mean, spread = middle + part[0, :], xp.sqrt(xp.mean(offsets * offsets, axis=0))
    spread = xp.where(spread > _CONSTANT * (1 + xp.abs(mean)), spread, np.inf)
    own = xp.arange(columns.start, columns.stop, dtype=xp.int64, device=backend.device)
    values = Scaling(own, mean, spread, xp.zeros_like(mean), xp.ones_like(mean)).apply(
        backend, table
    )
    shift = xp.mean(values, axis=0)
    values -= shift
    table[:, columns.start : columns.stop] = values
    return xp.stack([mean, spread, shift])
