"""Notice a decider that has changed while its setup's `model`, which alone tells answers apart, has not.

Asking again would cost money, and a language model may answer differently each time, so only the code is compared.
"""

from measurand.errors import warn
from measurand.fingerprint import (
    Fingerprint,
    are_upgrades,
    changes,
    fingerprint,
    keeping_state,
    listed,
    with_state,
)
from measurand.scoring.setup import Setup
from measurand.store import answers
from measurand.store.session import Session


class Edits:
    """The decider of this call, beside the one that gave the first saved answers."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._code = fingerprint(setup.decider)
        self._saved: Fingerprint = {}
        self._differs = False

    def check(self, session: Session) -> None:
        """For a store that has answers of this setup."""
        self._saved = answers.decider(session, self._setup.key)
        changed = changes(self._saved, self._code) if self._saved else []
        if not (self._differs or are_upgrades(changed)):
            self._differs = True
            warn(
                f"The decider has changed since {self._setup.model!r} gave its saved answers: {listed(changed)}. "
                "They are kept. If it would answer otherwise now, give the setup another `model`."
            )

    def record(self, session: Session) -> None:
        if not self._differs:
            code = with_state(self._code, fingerprint(self._setup.decider))
            answers.set_decider(session, self._setup.key, keeping_state(code, self._saved))
