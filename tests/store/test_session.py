import gc

import polars as pl

from measurand.store.database import Database


def test_a_long_transaction_does_not_hold_the_batches_that_it_wrote():
    with Database(None).writing() as session:
        for index in range(3):
            session.write("numbers", pl.DataFrame({"only_here": range(100)}), create=index == 0)
        gc.collect()
        frames = [each for each in gc.get_objects() if type(each) is pl.DataFrame]
        assert sum(frame.height for frame in frames if frame.columns == ["only_here"]) == 0
        assert session.value("SELECT sum(only_here) FROM numbers") == 3 * 4950
