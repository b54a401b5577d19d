CREATE TABLE measurand_answers (
  setup VARCHAR NOT NULL,
  input VARCHAR NOT NULL,
  probabilities DOUBLE[] NOT NULL,
  input_tokens BIGINT,
  cost DOUBLE,
  seconds DOUBLE NOT NULL
);
COMMENT ON TABLE measurand_answers IS
  'What deciders answered, before calibration. setup and input are digests of their content; probabilities follow the setup''s answers.';

CREATE TABLE measurand_setups (setup VARCHAR NOT NULL, model VARCHAR NOT NULL, answers VARCHAR[] NOT NULL);
COMMENT ON TABLE measurand_setups IS 'The model and the possible answers behind each digest in measurand_answers.setup.';
