"""Put rows into a store as a new run, in place of one, or on top of one."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from measurand.analysis.base import Analysis
from measurand.analysis.identity import check_ids, check_reference
from measurand.analysis.sorting import sorted_runs
from measurand.compile.plan import Plan
from measurand.compile.source import Table
from measurand.compile.views import check_view, compile_view, view_names
from measurand.errors import InputError, StoreError, warn
from measurand.options import flag
from measurand.progress import counting
from measurand.read import Batch, Inputs
from measurand.store import catalog, checks, incoming
from measurand.store.catalog import Record
from measurand.store.session import Session

# A study grows when it is topped up.
_MAY_CHANGE_ON_APPEND = {"replicates"}


def _differences(stored: Record, new: Record) -> list[str]:
    if stored.command != new.command:
        return [f"it was made by `{stored.command}`"]
    shown = {"old": stored.options, "new": new.options}
    found = [
        f"{flag(name)} was {json.dumps(shown['old'].get(name))} and is now {json.dumps(shown['new'].get(name))}"
        for name in dict.fromkeys([*stored.options, *new.options])
        if stored.options.get(name) != new.options.get(name)
    ]
    return found + (["its schemas differ"] if stored.schemas != new.schemas else [])


class Load:
    """One load, inside one transaction."""

    def __init__(self, session: Session, asked: Analysis[Any], inputs: Inputs, name: str) -> None:
        self._session = session
        self._inputs = inputs
        self._analysis = asked.settled(inputs)
        self._options = self._analysis.options
        # A cluster that was only found by its name is no licence for ids to repeat.
        self._ids_may_repeat = bool(asked.cluster)
        self._is_kept = bool(self._options.db)
        self._stored = catalog.find(session, name) if self._is_kept else None
        self._record = Record(
            name=self._stored.name if self._stored else name,
            command=asked.command,
            options=json.loads(json.dumps(self._options.definition())),
            schemas=[schema.declaration() for schema in asked.schemas],
        )
        self._part_rows = [0] * len(inputs.parts)

    def run(self) -> tuple[Analysis[Any], Record, Plan]:
        session, stored = self._session, self._stored
        joined = stored if stored and not self._options.replace else None
        if joined:
            self._refuse_other_definition(joined)
        elif self._is_kept:
            self._refuse_stray_append()
            if stored:
                catalog.drop_views(session, stored)
                catalog.drop_rows(session, stored)
            catalog.refuse_taken(session, [self._record.rows, incoming.INCOMING])
        arrived = self._stage(joined)
        check_ids(self._analysis, session, arrived, self._locate, may_repeat=self._ids_may_repeat)
        if not joined:
            incoming.become(session, self._record.rows)
            self._remember_inputs(range(len(self._inputs.parts)))
            is_changed = True
        elif self._options.append:
            is_changed = self._append(joined) or joined.options != self._record.options
        else:
            self._refuse_other_rows(joined, arrived)
            is_changed = False
        if joined and is_changed:
            incoming.discard(session)
        elif joined:
            session.undo()
            self._record = joined
        table = self._record.table(session)
        plan = self._analysis.plan(table, session)
        if self._options.view:
            check_view(plan, self._options.view)
        for caution in plan.cautions:
            warn(caution)
        check_reference(self._analysis, session, table)
        self._analysis.check(session, table)
        if self._is_kept and is_changed:
            self._publish(plan, joined)
        return self._analysis, self._record, plan

    def _refuse_stray_append(self) -> None:
        """The default name follows the file, so the rows would start a run of their own."""
        if self._options.append and not self._options.name and (runs := catalog.run_names(self._session)):
            raise StoreError(
                f"The store has no run {self._record.name!r} to append to. "
                f"Name the run with --name. It has: {', '.join(runs)}."
            )

    def _refuse_other_definition(self, stored: Record) -> None:
        new = self._record
        if self._options.append:
            stored, new = (
                replace(r, options={k: v for k, v in r.options.items() if k not in _MAY_CHANGE_ON_APPEND})
                for r in (stored, new)
            )
        if differences := _differences(stored, new):
            raise StoreError(
                f"The store already has a run {stored.name!r}, and {'; '.join(differences)}. "
                "Give the options that it was made with, --replace to start it over, or another --name."
            )

    def _stage(self, joined: Record | None) -> Table:
        types = joined.table(self._session).types if joined else {}
        earlier = {name: joined.renamed.get(name, name) for name in types} if joined else {}
        self._inputs.spell_like(list(earlier))
        reading = self._analysis.reading(self._inputs)
        reading.keep_as_text([name for name, kind in types.items() if kind == "VARCHAR"])
        names = incoming.stored_names(self._inputs.columns, self._analysis.mentioned(), earlier)
        self._record = replace(self._record, renamed={a: b for a, b in names.items() if a != b})
        with counting("Loading rows") as progress:
            frames = self._counted(reading.batches(progress))
            # An append may have to find each file's rows again by their position.
            if reading.ranked_by and self._is_kept and not joined:
                frames = sorted_runs(frames, reading.ranked_by)
            for index, frame in enumerate(frames):
                stored = frame.rename(self._record.renamed, strict=False)
                self._session.write(incoming.INCOMING, stored, create=index == 0)
        self._reading = reading
        return self._record.table(self._session, incoming.INCOMING)

    def _counted(self, batches: Iterator[Batch]) -> Iterator[pl.DataFrame]:
        for batch in batches:
            for part, rows in batch.part_rows:
                self._part_rows[part] += rows
            yield batch.frame

    def _locate(self, key: Sequence[str], values: Sequence[object]) -> list[str]:
        return self._reading.places_of(dict(zip(key, values, strict=True)))

    def _refuse_other_rows(self, stored: Record, arrived: Table) -> None:
        session = self._session
        if checks.fingerprint(session, arrived) != checks.fingerprint(session, stored.table(session)):
            raise StoreError(
                f"The store already has a run {stored.name!r} with other rows. "
                "Pass --append to add these, --replace to start it over, or another --name."
            )

    @property
    def _ids_tell_rows_apart(self) -> bool:
        return bool(self._options.id) and not self._ids_may_repeat

    def _remember_inputs(self, parts: Sequence[int]) -> None:
        if self._is_kept and not self._ids_tell_rows_apart:
            loaded = [self._inputs.parts[index] for index in parts]
            catalog.add_digests(self._session, self._record.name, [(p.name, p.digest()) for p in loaded])

    def _drop_seen_parts(self) -> None:
        seen = catalog.digests(self._session, self._record.name)
        repeated = [index for index, part in enumerate(self._inputs.parts) if part.digest() in seen]
        for index in reversed(repeated):
            start = sum(self._part_rows[:index])
            incoming.drop_range(self._session, start, start + self._part_rows[index])
        if repeated:
            names = ", ".join(self._inputs.parts[index].name for index in repeated[:3])
            more = f" and {len(repeated) - 3} more" if len(repeated) > 3 else ""
            warn(
                f"Not appended, because the same content is in {self._record.name!r} already: {names}{more}."
            )
        self._remember_inputs([index for index in range(len(self._inputs.parts)) if index not in repeated])

    def _append(self, stored: Record) -> bool:
        session = self._session
        before = stored.table(session)
        measured = [
            before.column(measure.name).name for measure in self._analysis.plan(before, session).measures
        ]
        if not self._ids_tell_rows_apart:
            self._drop_seen_parts()
        for name in incoming.align(session, stored.rows):
            if name in measured:
                raise InputError(
                    f"Column {name!r} holds numbers in {stored.name!r}, but text here. Correct it."
                )
        added = incoming.append_to(session, stored.rows, only_new=self._ids_tell_rows_apart)
        check_ids(
            self._analysis,
            session,
            self._record.table(session),
            self._locate if self._ids_tell_rows_apart else None,
            may_repeat=self._ids_may_repeat,
            remedy="That id is stored already, with other values. Give new rows new ids, or pass --replace.",
        )
        return bool(added)

    def _publish(self, plan: Plan, joined: Record | None) -> None:
        session, name = self._session, self._record.name
        if joined:
            catalog.drop_views(session, joined)
        views = view_names(plan)
        catalog.refuse_taken(session, [f"{name}_{view}" for view in views])
        catalog.create_views(session, name, [compile_view(plan, view) for view in views])
        built_ins = [schema.declaration() for schema in self._analysis.built_ins(plan)]
        self._record = replace(self._record, views=views, built_ins=built_ins)
        catalog.save(session, self._record)
