CREATE TABLE measurand_finals (
  test_id VARCHAR NOT NULL,
  setup VARCHAR NOT NULL,
  metric VARCHAR NOT NULL,
  estimate DOUBLE,
  se DOUBLE,
  lower DOUBLE,
  upper DOUBLE,
  n BIGINT NOT NULL,
  calls BIGINT NOT NULL,
  input_tokens BIGINT NOT NULL,
  cost DOUBLE,
  seconds DOUBLE NOT NULL,
  errors BIGINT NOT NULL,
  note VARCHAR,
  model VARCHAR NOT NULL,
  event VARCHAR NOT NULL,
  threshold DOUBLE
);
COMMENT ON TABLE measurand_finals IS 'The result of each evaluate_once. test_id is the set''s name in measurand_ledger.';

CREATE TABLE measurand_withheld (input VARCHAR NOT NULL);
COMMENT ON TABLE measurand_withheld IS 'Test inputs on which evaluate_once has begun and not finished. score_setup refuses them.';
