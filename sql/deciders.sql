CREATE TABLE measurand_deciders (setup VARCHAR NOT NULL, fingerprint VARCHAR NOT NULL);
COMMENT ON TABLE measurand_deciders IS 'Digests of the code and values of the decider that gave each setup its first answers.';
