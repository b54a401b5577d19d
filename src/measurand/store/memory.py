"""How much memory DuckDB may use before it spills to disk."""

import duckdb

# Of a user's limit, the rest goes to reading and validating batches and to what DuckDB does not count.
_DUCKDB_SHARE = 0.45

# Left alone, DuckDB takes 80% of the machine. Our default holds ten million rows within 2 GB in all,
# and grows with the work, because not everything can spill.
_LEAST = 800_000_000
_PER_ROW = 80
_PER_RANKED_ROW = 250
_PER_COLUMN = 1_500_000
_PER_THREAD = 64_000_000


class Allowance:
    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self._machine: int | None = None

    def fit(
        self, connection: duckdb.DuckDBPyConnection, more_columns: int = 0, *, roomy: bool = False
    ) -> None:
        """Set the limit for the largest table, or for one that is about to be written."""
        ((rows, columns, threads, current),) = connection.execute(
            "SELECT coalesce(system.max(estimated_size), 0), coalesce(system.max(column_count), 0), "
            "system.current_setting('threads'), "
            "system.parse_formatted_bytes(system.current_setting('memory_limit')) FROM system.duckdb_tables()"
        ).fetchall()
        self._machine = self._machine or current
        wanted = max(
            _LEAST,
            rows * (_PER_RANKED_ROW if roomy else _PER_ROW),
            max(columns, more_columns) * _PER_COLUMN,
            threads * _PER_THREAD,
        )
        limit = int(self._limit * _DUCKDB_SHARE) if self._limit else min(wanted, self._machine)
        connection.execute(f"SET memory_limit = '{limit:d}B'")
