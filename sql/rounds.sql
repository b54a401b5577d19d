CREATE TABLE measurand_rounds (
  run VARCHAR NOT NULL,
  round BIGINT NOT NULL,
  metric VARCHAR NOT NULL,
  value DOUBLE,
  text VARCHAR,
  logged_at TIMESTAMP NOT NULL
);
COMMENT ON TABLE measurand_rounds IS
  'One row for each validation round and metric. text holds an output that is no number; logged_at is UTC.';
