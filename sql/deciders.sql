CREATE TABLE measurand_deciders (setup VARCHAR NOT NULL, fingerprint VARCHAR NOT NULL, finished BOOLEAN NOT NULL);
COMMENT ON TABLE measurand_deciders IS
  'Digests of the code and values of the decider that last scored each setup, and whether a scoring has finished without errors.';
