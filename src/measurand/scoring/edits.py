"""Keep one decider's saved answers from passing for another's.

Asking again would cost money, and a language model may answer differently each time, so only the code is compared.
"""

from measurand.errors import StoreError, warn
from measurand.fingerprint import are_upgrades, changes, fingerprint, keeping_state, listed, with_state
from measurand.scoring.setup import Setup
from measurand.store import answers
from measurand.store.session import Session


class Edits:
    """The decider of this call, beside the one that gave the saved answers."""

    def __init__(self, setup: Setup, *, keep_answers: bool) -> None:
        self._setup, self._keep_answers = setup, keep_answers
        self._code = fingerprint(setup.decider)
        self._saved = answers.Decider({}, finished=False)
        self._changed: list[str] = []

    def check(self, session: Session) -> None:
        """For a store that has answers of this setup. Until a scoring has finished, its decider may be mended."""
        self._saved = answers.decider(session, self._setup.key) or self._saved
        was_told = bool(self._changed)
        self._changed = changes(self._saved.code, self._code) if self._saved.code else []
        if self._keep_answers or was_told or not self._changed:
            return
        what = f"The decider has changed since {self._setup.model!r} gave its saved answers: {listed(self._changed)}."
        if self._saved.finished and not are_upgrades(self._changed):
            raise StoreError(
                f"{what} Give the setup another `model`, so that it is asked again. "
                "Or, if the change alters no answer, pass keep_answers=True once."
            )
        warn(f"{what} They are kept. If it would answer otherwise now, give the setup another `model`.")

    @property
    def is_recorded(self) -> bool:
        return self._saved.finished and not self._changed

    def record(self, session: Session, *, finished: bool) -> None:
        code = keeping_state(with_state(self._code, fingerprint(self._setup.decider)), self._saved.code)
        answers.set_decider(session, self._setup.key, answers.Decider(code, finished or self._saved.finished))
