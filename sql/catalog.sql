CREATE TABLE measurand_store (format INTEGER NOT NULL);
COMMENT ON TABLE measurand_store IS 'The version of this file''s layout.';

CREATE TABLE measurand_runs (
  name VARCHAR NOT NULL,
  command VARCHAR NOT NULL,
  options VARCHAR NOT NULL,
  renamed VARCHAR NOT NULL,
  views VARCHAR[] NOT NULL,
  version VARCHAR NOT NULL,
  loaded_at TIMESTAMP NOT NULL
);
COMMENT ON TABLE measurand_runs IS
  'One row a run. options and renamed (input column to stored column) are JSON; loaded_at is UTC.';

CREATE TABLE measurand_schemas (
  run VARCHAR NOT NULL,
  position INTEGER NOT NULL,
  name VARCHAR NOT NULL,
  built_in BOOLEAN NOT NULL,
  declaration VARCHAR NOT NULL
);
COMMENT ON TABLE measurand_schemas IS 'The declarations, as JSON, behind each run''s checks and views.';

CREATE TABLE measurand_inputs (
  run VARCHAR NOT NULL,
  source VARCHAR NOT NULL,
  digest VARCHAR NOT NULL,
  n_rows BIGINT NOT NULL,
  opening VARCHAR NOT NULL,
  closing VARCHAR NOT NULL
);
COMMENT ON TABLE measurand_inputs IS 'What was loaded into runs without unique ids, so that nothing is appended twice.';

CREATE TABLE measurand_looks (
  test_id VARCHAR NOT NULL,
  run VARCHAR NOT NULL,
  split VARCHAR,
  method VARCHAR,
  fold VARCHAR,
  n_samples BIGINT NOT NULL,
  looked_by VARCHAR,
  looked_at TIMESTAMP NOT NULL
);
COMMENT ON TABLE measurand_looks IS 'One row each time a test set was scored. looked_by is the login name; looked_at is UTC.';

CREATE TABLE measurand_test_ids (test_id VARCHAR NOT NULL, id VARCHAR NOT NULL);
COMMENT ON TABLE measurand_test_ids IS 'The ids in each test set, to find the sets that overlap.';

CREATE VIEW measurand_ledger AS
SELECT
  test_id, run, split, method, fold, n_samples, looked_by,
  min(looked_at) AS first_look,
  max(looked_at) AS last_look,
  count(*) AS looks,
  CAST(sum(count(*)) OVER (PARTITION BY test_id) AS BIGINT) AS looks_at_set
FROM measurand_looks
GROUP BY test_id, run, split, method, fold, n_samples, looked_by
ORDER BY first_look, test_id, run, split, method, fold;
COMMENT ON VIEW measurand_ledger IS 'Who looked at which test set, when (UTC), and how often.';
COMMENT ON COLUMN measurand_ledger.test_id IS 'A hash of the set''s ids and truths.';
COMMENT ON COLUMN measurand_ledger.run IS 'The run or setup that was scored.';
COMMENT ON COLUMN measurand_ledger.split IS 'What the set was called.';
COMMENT ON COLUMN measurand_ledger.method IS 'The method that was scored.';
COMMENT ON COLUMN measurand_ledger.fold IS 'The fold that was scored.';
COMMENT ON COLUMN measurand_ledger.n_samples IS 'Samples in the set.';
COMMENT ON COLUMN measurand_ledger.looked_by IS 'The login name of who looked.';
COMMENT ON COLUMN measurand_ledger.first_look IS 'The time of the first look, in UTC.';
COMMENT ON COLUMN measurand_ledger.last_look IS 'The time of the last look, in UTC.';
COMMENT ON COLUMN measurand_ledger.looks IS 'How often this run, method and fold was scored on the set.';
COMMENT ON COLUMN measurand_ledger.looks_at_set IS 'How often anything in the store was scored on the set.';
