"""Tables that a store gets only when it first needs them."""

from measurand import bundled
from measurand.store.session import Session


def exists(session: Session, name: str) -> bool:
    return f"measurand_{name}" in session.objects()


def create(session: Session, name: str) -> None:
    """`sql/<name>.sql` makes the table `measurand_<name>`, and any that go with it."""
    if not exists(session, name):
        session.rows((bundled.SQL / f"{name}.sql").read_text(encoding="utf-8"))
