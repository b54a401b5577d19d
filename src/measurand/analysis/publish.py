"""Give a stored run its views and its place in the catalog."""

from dataclasses import replace
from typing import Any

from measurand.analysis.base import Analysis
from measurand.compile.plan import Plan
from measurand.compile.views import compile_view, view_names
from measurand.store import catalog
from measurand.store.catalog import Record
from measurand.store.session import Session


def publish(session: Session, analysis: Analysis[Any], record: Record, plan: Plan) -> Record:
    views = view_names(plan)
    catalog.refuse_taken(session, [f"{record.name}_{view}" for view in views])
    catalog.create_views(session, record.name, (compile_view(plan, view) for view in views))
    built_ins = [schema.declaration() for schema in analysis.built_ins(plan)]
    record = replace(record, views=views, built_ins=built_ins)
    catalog.save(session, record)
    return record
