"""A race between the product and its peers."""

from dataclasses import dataclass, field
from statistics import median

from harness.answers import require_agreement
from harness.jobs import Call, Measurement, Process


@dataclass
class Peer:
    name: str
    job: Call | Process
    time_factor: float = 1  # for a peer that is timed on a part of the work


@dataclass
class Comparison:
    work: str
    ours: Call | Process
    peers: list[Peer]
    must: float
    aim: float
    notes: list[str] = field(default_factory=list)

    def run(self, repeats):
        """Return our measurement and each peer's. They take turns, so that drift hits all alike."""
        ours, theirs = [], [[] for _ in self.peers]
        for _ in range(repeats):
            ours.append(self.ours.measure())
            for peer, measurements in zip(self.peers, theirs, strict=True):
                measurement = peer.job.measure()
                require_agreement(ours[-1].answers, measurement.answers, peer.name)
                measurements.append(
                    Measurement(measurement.seconds * peer.time_factor, measurement.peak_bytes)
                )
        return typical(ours), [typical(measurements) for measurements in theirs]


def typical(measurements):
    """The median time and the highest peak."""
    return Measurement(
        median(one.seconds for one in measurements), max(one.peak_bytes for one in measurements)
    )
