-- A store of format 1, which every later version must open whole. Never update this file.
-- To stay small it leaves out most of the long views, as if their owner had dropped them.
--
--   plain, shards    summarize, with ids and without (and with case twins, and its input's digests)
--   trial            performance
--   model, unnamed   evaluate, with ids and without, each with a test set in the ledger
--   study, ranked    studies, the second with ranks, bands, artifacts and its code's fingerprints
--   length           a setup's saved answers, and its one look at the test rows
--   training         a logged validation round

CREATE TABLE measurand_inputs(run VARCHAR NOT NULL, "source" VARCHAR NOT NULL, digest VARCHAR NOT NULL, n_rows BIGINT NOT NULL, opening VARCHAR NOT NULL, closing VARCHAR NOT NULL);
INSERT INTO measurand_inputs VALUES
  ('shards', '/data/shard.csv', 'acf76596498da20543cf41c0e7d4ef3588dcb87f87f0394343ddf04547ed94cc', 3, 'e8c1df609115b47d5fcfbecb50a35ea9316b69e4d3a38f2f03b648d706c51dda', 'daafd1ae7805e443885bdc356e1c536a1f36b2fa59b9412fccd939862f9752a1');

CREATE TABLE measurand_looks(test_id VARCHAR NOT NULL, run VARCHAR NOT NULL, split VARCHAR, "method" VARCHAR, fold VARCHAR, n_samples BIGINT NOT NULL, looked_by VARCHAR, looked_at TIMESTAMP NOT NULL);
INSERT INTO measurand_looks VALUES
  ('52b2e251cf40cacc', 'model', 'test', NULL, NULL, 4, 'analyst', '2027-01-01 12:00:00'),
  ('c2201fae5194823a', 'unnamed', 'test', NULL, NULL, 3, 'analyst', '2027-01-01 12:00:00'),
  ('01bf97f0ec8b051d', 'length', 'test', NULL, NULL, 2, 'analyst', '2027-01-01 12:00:00');

CREATE TABLE measurand_runs("name" VARCHAR NOT NULL, command VARCHAR NOT NULL, "options" VARCHAR NOT NULL, renamed VARCHAR NOT NULL, "views" VARCHAR[] NOT NULL, "version" VARCHAR NOT NULL, loaded_at TIMESTAMP NOT NULL);
INSERT INTO measurand_runs VALUES
  ('plain', 'summarize', '{"id": ["id"]}', '{}', ['summary'], '0.1.0.dev0', '2027-01-01 12:00:00'),
  ('trial', 'performance', '{"id": ["rep"], "metric": ["bias"], "estimate": "b", "truth": 3.0}', '{}', ['summary'], '0.1.0.dev0', '2027-01-01 12:00:00'),
  ('model', 'evaluate', '{"by": ["split"], "id": ["id"], "metric": ["mae"], "task": "regression", "truth": "y", "prediction": "p"}', '{}', ['summary'], '0.1.0.dev0', '2027-01-01 12:00:00'),
  ('study', 'run', '{"by": ["n"], "method": "method", "id": ["replicate"], "status": "status", "seed": 1, "nominal": 0.95, "design": {"conditions": [{"n": 2}, {"n": 5}], "methods": ["echo"], "replicates": 2, "shard": [1, 1]}}', '{}', ['summary', 'comparison', 'performance', 'performance_comparison', 'errors'], '0.1.0.dev0', '2027-01-01 12:00:00'),
  ('shards', 'summarize', '{"by": ["N", "n"]}', '{"n": "n_2"}', ['summary'], '0.1.0.dev0', '2027-01-01 12:00:00'),
  ('unnamed', 'evaluate', '{"by": ["split"], "metric": ["accuracy"], "task": "binary_classification", "truth": "y", "prediction": "q"}', '{}', ['summary'], '0.1.0.dev0', '2027-01-01 12:00:00'),
  ('ranked', 'run', '{"method": "method", "id": ["replicate"], "status": "status", "seed": 1, "nominal": 0.95, "design": {"conditions": [{}], "methods": ["m"], "replicates": 2, "shard": [1, 1]}, "code": {"the generator": {"the version of measurand": "4d9262879cd91842", "ms": "7b2ba3739242d626", "<lambda>": "1c112293ed7cdde5", "the version of Python": "51cff800bfae57de"}, "the fitter ''m''": {"the version of measurand": "4d9262879cd91842", "ms": "7b2ba3739242d626", "<lambda>": "7c341530c955e1c5", "the version of Python": "51cff800bfae57de"}, "the metric ''place''": {"R.name": "fa635455e2ab6aae", "R.schema.rank": "a0cec0137e6246fa", "R.schema.n_ranks": "2cff729a34104b28", "R.schema.trace": "f14cf9a11a0b32f5", "R.schema": "72d424db94d80ef0", "R.compute_metric": "0aeb2f95eceb219e", "the version of measurand": "4d9262879cd91842", "R": "a5e72aacd60afa3d", "the version of Python": "51cff800bfae57de"}}}', '{}', ['summary', 'comparison', 'calibration', 'rank_ecdf', 'errors'], '0.1.0.dev0', '2027-01-01 12:00:00');

CREATE TABLE measurand_schemas(run VARCHAR NOT NULL, "position" INTEGER NOT NULL, "name" VARCHAR NOT NULL, built_in BOOLEAN NOT NULL, declaration VARCHAR NOT NULL);
INSERT INTO measurand_schemas VALUES
  ('trial', 0, 'bias', true, '{"name": "bias", "description": "Mean of estimate minus truth.", "needs": ["estimate", "truth"], "fields": {"value": {"role": "estimate", "units": "estimate''s units", "direction": "target", "formula": "avg(estimate - truth)", "undefined": "an estimate is infinite"}}}'),
  ('model', 0, 'mae', true, '{"name": "mae", "description": "Mean absolute error.", "needs": ["truth", "prediction"], "fields": {"value": {"role": "estimate", "units": "truth''s units", "range": [0.0, null], "direction": "lower", "formula": "avg(abs(truth - prediction))", "undefined": "a value is infinite"}}}'),
  ('study', 0, 'failure_rate', true, '{"name": "failure_rate", "description": "Share of rows that failed, of those not skipped. --status adds it.", "needs": [], "fields": {"value": {"role": "binary", "units": "share of rows", "direction": "lower", "formula": "avg(\"status: failed\")"}}}'),
  ('unnamed', 0, 'accuracy', true, '{"name": "accuracy", "description": "Share of rows predicted rightly.", "needs": ["truth", "prediction"], "fields": {"value": {"role": "binary", "units": "share", "range": [0.0, 1.0], "direction": "higher", "formula": "avg(truth = prediction)"}}}'),
  ('ranked', 0, 'place', false, '{"name": "place", "fields": {"rank": {"role": "rank"}, "n_ranks": {"role": "count"}, "trace": {"role": "artifact"}}}'),
  ('ranked', 1, 'failure_rate', true, '{"name": "failure_rate", "description": "Share of rows that failed, of those not skipped. --status adds it.", "needs": [], "fields": {"value": {"role": "binary", "units": "share of rows", "direction": "lower", "formula": "avg(\"status: failed\")"}}}');

CREATE TABLE measurand_store(format INTEGER NOT NULL);
INSERT INTO measurand_store VALUES
  (1);

CREATE TABLE measurand_test_ids(test_id VARCHAR NOT NULL, id VARCHAR NOT NULL);
INSERT INTO measurand_test_ids VALUES
  ('52b2e251cf40cacc', '5'),
  ('52b2e251cf40cacc', '3'),
  ('52b2e251cf40cacc', '4'),
  ('52b2e251cf40cacc', '6'),
  ('01bf97f0ec8b051d', '6a3a420b391b61c30789c6b4f25bf18e8e07554fcf0e0328a0ac0e7ad7743380'),
  ('01bf97f0ec8b051d', 'c95fe620dffb3a12b9e42dc2af038d2996795d06d95ff28831ff7777aad374f3');

CREATE TABLE measurand_answers(setup VARCHAR NOT NULL, "input" VARCHAR NOT NULL, probabilities DOUBLE[] NOT NULL, input_tokens BIGINT, "cost" DOUBLE, "seconds" DOUBLE NOT NULL);
COMMENT ON TABLE measurand_answers IS 'Made by Measurand.';
INSERT INTO measurand_answers VALUES
  ('48694005278f42b8313a8710964a7f6f859311a49611912e36db7cd3eab6641a', '6cf6db08e9411c0a24ef5b670467d83fe6ccb92cbd4dadc0fc887af632eace56', [0.9, 0.1], NULL, NULL, 0.5),
  ('48694005278f42b8313a8710964a7f6f859311a49611912e36db7cd3eab6641a', '118c1df062e5feae5ebe1e6088c203430db1aac80a59bf97471c021f8b18d5c0', [0.6, 0.4], NULL, NULL, 0.5),
  ('48694005278f42b8313a8710964a7f6f859311a49611912e36db7cd3eab6641a', 'c95fe620dffb3a12b9e42dc2af038d2996795d06d95ff28831ff7777aad374f3', [0.8, 0.2], NULL, NULL, 0.5),
  ('48694005278f42b8313a8710964a7f6f859311a49611912e36db7cd3eab6641a', '6a3a420b391b61c30789c6b4f25bf18e8e07554fcf0e0328a0ac0e7ad7743380', [0.7, 0.3], NULL, NULL, 0.5);

CREATE TABLE measurand_deciders(setup VARCHAR NOT NULL, fingerprint VARCHAR NOT NULL);
COMMENT ON TABLE measurand_deciders IS 'Made by Measurand.';
INSERT INTO measurand_deciders VALUES
  ('48694005278f42b8313a8710964a7f6f859311a49611912e36db7cd3eab6641a', '{"the version of measurand": "4d9262879cd91842", "ms": "7b2ba3739242d626", "d": "edd91a845a1d304c", "the version of Python": "51cff800bfae57de"}');

CREATE TABLE measurand_finals(test_id VARCHAR NOT NULL, setup VARCHAR NOT NULL, metric VARCHAR NOT NULL, estimate DOUBLE, se DOUBLE, lower DOUBLE, upper DOUBLE, n BIGINT NOT NULL, calls BIGINT NOT NULL, input_tokens BIGINT NOT NULL, "cost" DOUBLE, "seconds" DOUBLE NOT NULL, errors BIGINT NOT NULL, note VARCHAR, model VARCHAR NOT NULL, "event" VARCHAR NOT NULL, threshold DOUBLE);
COMMENT ON TABLE measurand_finals IS 'Made by Measurand.';
INSERT INTO measurand_finals VALUES
  ('01bf97f0ec8b051d', '48694005278f42b8313a8710964a7f6f859311a49611912e36db7cd3eab6641a', 'roc_auc', 1.0, NULL, 0.2065493143772375, 1.0, 2, 2, 0, 0.0, 1.0, 0, 'too few rows for a standard error; few rows or events, so the interval and any test are rough', 'length', 'true', NULL);

CREATE TABLE measurand_rounds(run VARCHAR NOT NULL, round BIGINT NOT NULL, metric VARCHAR NOT NULL, "value" DOUBLE, "text" VARCHAR, logged_at TIMESTAMP NOT NULL);
COMMENT ON TABLE measurand_rounds IS 'Made by Measurand.';
INSERT INTO measurand_rounds VALUES
  ('training', 1, 'loss', 0.5, NULL, '2027-01-01 12:00:00');

CREATE TABLE measurand_setups(setup VARCHAR NOT NULL, model VARCHAR NOT NULL, answers VARCHAR[] NOT NULL);
COMMENT ON TABLE measurand_setups IS 'Made by Measurand.';
INSERT INTO measurand_setups VALUES
  ('48694005278f42b8313a8710964a7f6f859311a49611912e36db7cd3eab6641a', 'length', ['false', 'true']);

CREATE TABLE measurand_withheld("input" VARCHAR NOT NULL);
COMMENT ON TABLE measurand_withheld IS 'Made by Measurand.';

CREATE TABLE model_rows(id BIGINT, g VARCHAR, split VARCHAR, y DOUBLE, p DOUBLE, test_id VARCHAR);
COMMENT ON TABLE model_rows IS 'Made by Measurand.';
INSERT INTO model_rows VALUES
  (1, 'a', 'tune', 1.0, 2.0, NULL),
  (2, 'a', 'tune', 2.0, 5.0, NULL),
  (3, 'b', 'test', 3.0, 4.0, '52b2e251cf40cacc'),
  (4, 'b', 'test', 4.0, 6.0, '52b2e251cf40cacc'),
  (5, 'a', 'test', 5.0, 9.0, '52b2e251cf40cacc'),
  (6, 'b', 'test', 6.0, 11.0, '52b2e251cf40cacc');

CREATE TABLE plain_rows(id BIGINT, g VARCHAR, x BIGINT);
COMMENT ON TABLE plain_rows IS 'Made by Measurand.';
INSERT INTO plain_rows VALUES
  (1, 'a', 1),
  (2, 'a', 2),
  (3, 'b', 6),
  (4, 'b', 7);

CREATE TABLE study_artifacts(n BIGINT, "method" VARCHAR, replicate BIGINT, artifact__field VARCHAR, artifact__element VARCHAR, artifact__value DOUBLE, artifact__text VARCHAR);
COMMENT ON TABLE study_artifacts IS 'Made by Measurand.';

CREATE TABLE study_bands(n BIGINT, points BIGINT, "level" DOUBLE, step BIGINT, fewest BIGINT, most BIGINT);
COMMENT ON TABLE study_bands IS 'Made by Measurand.';

CREATE TABLE study_rows(n BIGINT, "method" VARCHAR, replicate BIGINT, status VARCHAR, error_class VARCHAR, error_message VARCHAR, truth__mu DOUBLE, estimate__mu DOUBLE);
COMMENT ON TABLE study_rows IS 'Made by Measurand.';
INSERT INTO study_rows VALUES
  (2, 'echo', 1, 'success', NULL, NULL, 1.0, 2.0),
  (5, 'echo', 1, 'success', NULL, NULL, 1.0, 5.0),
  (2, 'echo', 2, 'success', NULL, NULL, 1.0, 2.0),
  (5, 'echo', 2, 'success', NULL, NULL, 1.0, 5.0);

CREATE TABLE trial_rows(rep BIGINT, g VARCHAR, b DOUBLE);
COMMENT ON TABLE trial_rows IS 'Made by Measurand.';
INSERT INTO trial_rows VALUES
  (1, 'a', 1.0),
  (2, 'a', 2.0),
  (3, 'b', 6.0),
  (4, 'b', 7.0);

CREATE TABLE ranked_artifacts("method" VARCHAR, replicate BIGINT, artifact__field VARCHAR, artifact__element VARCHAR, artifact__value DOUBLE, artifact__text VARCHAR);
COMMENT ON TABLE ranked_artifacts IS 'Made by Measurand.';
INSERT INTO ranked_artifacts VALUES
  ('m', 1, 'place__trace', NULL, 0.5, NULL),
  ('m', 2, 'place__trace', NULL, 0.0, NULL);

CREATE TABLE ranked_bands(n BIGINT, points BIGINT, "level" DOUBLE, step BIGINT, fewest BIGINT, most BIGINT);
COMMENT ON TABLE ranked_bands IS 'Made by Measurand.';
INSERT INTO ranked_bands VALUES
  (2, 2, 0.95, 1, 0, 2),
  (2, 2, 0.95, 2, 2, 2);

CREATE TABLE ranked_rows("method" VARCHAR, replicate BIGINT, status VARCHAR, error_class VARCHAR, error_message VARCHAR, place__error_class VARCHAR, place__error_message VARCHAR, place__rank__mu BIGINT, place__n_ranks BIGINT);
COMMENT ON TABLE ranked_rows IS 'Made by Measurand.';
INSERT INTO ranked_rows VALUES
  ('m', 1, 'success', NULL, NULL, NULL, NULL, 1, 2),
  ('m', 2, 'success', NULL, NULL, NULL, NULL, 0, 2);

CREATE TABLE shards_rows(N BIGINT, n_2 BIGINT, hit BIGINT);
COMMENT ON TABLE shards_rows IS 'Made by Measurand.';
INSERT INTO shards_rows VALUES
  (10, 1, 1),
  (10, 1, 0),
  (10, 1, 1);

CREATE TABLE unnamed_rows(split VARCHAR, y BIGINT, q BIGINT, test_id VARCHAR);
COMMENT ON TABLE unnamed_rows IS 'Made by Measurand.';
INSERT INTO unnamed_rows VALUES
  ('test', 0, 0, 'c2201fae5194823a'),
  ('test', 1, 1, 'c2201fae5194823a'),
  ('test', 1, 0, 'c2201fae5194823a');

CREATE VIEW measurand_ledger AS SELECT test_id, run, split, "method", fold, n_samples, looked_by, min(looked_at) AS first_look, max(looked_at) AS last_look, count_star() AS looks, CAST(sum(count_star()) OVER (PARTITION BY test_id) AS BIGINT) AS looks_at_set FROM measurand_looks GROUP BY test_id, run, split, "method", fold, n_samples, looked_by ORDER BY first_look, test_id, run, split, "method", fold;
COMMENT ON VIEW measurand_ledger IS 'Who looked at which test set, when (UTC), and how often.';

CREATE VIEW study_errors AS WITH errors AS (SELECT "stored".n AS key_n, "stored"."method" AS key_method, 'task' AS "source", "stored".error_class AS error_class, count_star() AS n_tasks, min("stored".replicate) AS first_replicate, arg_min("stored".error_message, "stored".replicate) AS error_message FROM study_rows AS "stored" WHERE (NOT ("stored".error_class IS NULL)) GROUP BY "stored".n, "stored"."method", "stored".error_class) SELECT key_n AS n, key_method AS "method", "source", error_class, n_tasks, first_replicate, error_message FROM errors ORDER BY errors.key_n, errors.key_method, errors."source", errors.error_class;
COMMENT ON VIEW study_errors IS 'How often each kind of error failed a task or an optional metric. Made by Measurand.';

CREATE VIEW trial_summary AS WITH counts AS (SELECT count_star() AS weight FROM (SELECT * FROM (SELECT "stored".rep AS id, CAST(3.0 AS DOUBLE) AS in_truth, CAST(0.0 AS DOUBLE) AS in_null_value, "nullif"("stored".b, CAST('NaN' AS DOUBLE)) AS in_estimate FROM trial_rows AS "stored") AS given) AS "source"), "groups" AS (SELECT CAST(row_number() OVER () AS INTEGER) AS g, sum(weight) AS n_rows FROM counts), targets AS (SELECT g AS "target", * FROM "groups"), sums AS (SELECT CASE  WHEN ((abs(favg(x_1)) < CAST('Infinity' AS DOUBLE))) THEN (favg(x_1)) ELSE NULL END AS avg_1, count(x_1) AS count_2, CASE  WHEN ((abs(CASE  WHEN ((covar_samp(x_1, x_1) < power((1e-14 * favg(x_1)), 2))) THEN (0) ELSE covar_samp(x_1, x_1) END) < CAST('Infinity' AS DOUBLE))) THEN (CASE  WHEN ((covar_samp(x_1, x_1) < power((1e-14 * favg(x_1)), 2))) THEN (0) ELSE covar_samp(x_1, x_1) END) ELSE NULL END AS var_3 FROM (SELECT (in_estimate - in_truth) AS x_1 FROM (SELECT * FROM (SELECT "stored".rep AS id, CAST(3.0 AS DOUBLE) AS in_truth, CAST(0.0 AS DOUBLE) AS in_null_value, "nullif"("stored".b, CAST('NaN' AS DOUBLE)) AS in_estimate FROM trial_rows AS "stored") AS given) AS "source") AS terms), estimates AS (SELECT 1 AS g, sums.*, avg_1 AS estimate_1 FROM sums), "statistics" AS (SELECT * FROM ((SELECT g FROM "groups") AS every_group LEFT JOIN estimates USING (g))), parts AS (SELECT 'bias' AS metric, g, estimate_1 AS raw_estimate, (((var_3 / count_2) * 1) * 1) AS raw_variance, count_2 AS raw_used, count_2 AS size, abs(estimate_1) AS magnitude, CAST(NULL AS VARCHAR) AS remark FROM "statistics"), formulas_1 AS (SELECT *, g AS "target" FROM parts), measured AS (SELECT * FROM formulas_1), results AS (SELECT 0 AS slice, 'overall' AS subgroup, CAST(NULL AS VARCHAR) AS "level", n_rows, measured.* FROM (measured INNER JOIN targets ON ((targets."target" = measured."target")))), declarations AS (SELECT * FROM (SELECT * FROM (VALUES ('bias', 0, 't', CAST('-Infinity' AS DOUBLE), CAST('Infinity' AS DOUBLE), true, false, false, 0, 'estimate''s units', CAST(NULL AS DOUBLE), 'target', 'an estimate is infinite')) AS valueslist) AS declared(metric, "position", scale, declared_low, declared_high, has_se, is_normal, counts_failed, min_size, units, nominal, direction, why_undefined)), joined AS (SELECT *, CAST(COALESCE(raw_used, 0) AS BIGINT) AS n_used, false AS from_folds, least(size, size) AS support, (1e-10 * CASE  WHEN (((scale != 't') AND ((declared_high - declared_low) < CAST('Infinity' AS DOUBLE)))) THEN ((declared_high - declared_low)) ELSE magnitude END) AS noise FROM (results INNER JOIN declarations USING (metric))), estimated AS (SELECT *, CASE  WHEN (((n_used = 0) OR (NOT (abs(raw_estimate) < CAST('Infinity' AS DOUBLE))))) THEN (NULL) WHEN ((false AND (abs(raw_estimate) <= noise))) THEN (0) WHEN ((abs((raw_estimate - declared_low)) <= (noise / 1000))) THEN (declared_low) WHEN ((abs((raw_estimate - declared_high)) <= (noise / 1000))) THEN (declared_high) ELSE raw_estimate END AS estimate, CASE  WHEN (from_folds) THEN (CAST(NULL AS DOUBLE)) ELSE raw_variance END AS any_variance FROM joined), settled AS (SELECT *, CASE  WHEN (((estimate IS NULL) OR (NOT has_se) OR (NOT (any_variance < CAST('Infinity' AS DOUBLE))))) THEN (NULL) WHEN (((support < 2) AND (scale != 'wilson') AND (NOT from_folds))) THEN (NULL) WHEN ((any_variance <= power((noise * CASE  WHEN ((false OR (scale != 't'))) THEN (1) ELSE CAST(0.0001 AS DOUBLE) END), 2))) THEN (0) WHEN (((any_variance > 0) AND (scale != 't') AND (estimate IN (declared_low, declared_high)))) THEN (0) ELSE any_variance END AS variance, CASE  WHEN (false) THEN (0) WHEN ((estimate BETWEEN declared_low AND declared_high)) THEN (declared_low) ELSE CAST('-Infinity' AS DOUBLE) END AS low, CASE  WHEN (false) THEN (1) WHEN ((estimate BETWEEN declared_low AND declared_high)) THEN (declared_high) ELSE CAST('Infinity' AS DOUBLE) END AS high, CASE  WHEN (from_folds) THEN (greatest((1 - 1), 1)) WHEN (is_normal) THEN (CAST(100000000.0 AS DOUBLE)) ELSE greatest((floor(support) - 1), 1) END AS df, ((NOT (estimate IS NULL)) AND ((support < min_size) OR (n_used < 0))) AS is_small, CAST((COALESCE(n_rows, 0) - n_used) AS BIGINT) AS n_missing FROM estimated), small_df AS (SELECT df, list_reduce(list_transform("range"(0, CASE  WHEN ((df > (2 + (CAST(1.9599639845400536 AS DOUBLE) * CAST(1.9599639845400536 AS DOUBLE))))) THEN (3) ELSE 6 END), (lambda step: (CAST(1.9599639845400536 AS DOUBLE) * (1 + (((((CAST(1.9599639845400536 AS DOUBLE) * CAST(1.9599639845400536 AS DOUBLE)) + 1) / 4) + ((((((((5 * CAST(1.9599639845400536 AS DOUBLE)) * CAST(1.9599639845400536 AS DOUBLE)) + 16) * CAST(1.9599639845400536 AS DOUBLE)) * CAST(1.9599639845400536 AS DOUBLE)) + 3) / 96) / (df + 1))) / df))))), (lambda guess, unused: list_transform(list_value((list_sum(list_transform(list_transform("range"(-80, 89), (lambda k: exp(((-(k)) / CAST(4.0 AS DOUBLE))))), (lambda node: ((power((1 + (((guess * guess) * (1 + (node * node))) / df)), ((-(df)) / CAST(2.0 AS DOUBLE))) * node) / (1 + (node * node)))))) / (2 * pi()))), (lambda tail: (guess * power((tail / CAST(0.050000000000000044 AS DOUBLE)), ((((tail * power((1 + ((guess * guess) / df)), ((df + 1) / 2))) * sqrt((df * pi()))) * (df + 1)) / (((2 * guess) * df) * power(((((df + 2) * (df + 1)) / 4) + CAST(0.125 AS DOUBLE)), CAST(0.25 AS DOUBLE))))))))[1])) AS exact_critical FROM (SELECT CAST(k AS DOUBLE) AS df FROM (SELECT unnest("range"(1, 40)) AS k) AS ks) AS dfs), with_critical AS (SELECT *, COALESCE(exact_critical, (CAST(1.9599639845400536 AS DOUBLE) * (1 + ((((CAST(3.8414588206941236 AS DOUBLE) + 1) / 4) + (((((((5 * CAST(3.8414588206941236 AS DOUBLE)) + 16) * CAST(3.8414588206941236 AS DOUBLE)) + 3) / 96) + (((((((((3 * CAST(3.8414588206941236 AS DOUBLE)) + 19) * CAST(3.8414588206941236 AS DOUBLE)) + 17) * CAST(3.8414588206941236 AS DOUBLE)) - 15) / 384) + (((((((((((79 * CAST(3.8414588206941236 AS DOUBLE)) + 776) * CAST(3.8414588206941236 AS DOUBLE)) + 1482) * CAST(3.8414588206941236 AS DOUBLE)) - 1920) * CAST(3.8414588206941236 AS DOUBLE)) - 945) / 92160) + ((((((((((((27 * CAST(3.8414588206941236 AS DOUBLE)) + 339) * CAST(3.8414588206941236 AS DOUBLE)) + 930) * CAST(3.8414588206941236 AS DOUBLE)) - 1782) * CAST(3.8414588206941236 AS DOUBLE)) - 765) * CAST(3.8414588206941236 AS DOUBLE)) + 17955) / 368640) / df)) / df)) / df)) / df)) / df)))) AS critical FROM (settled LEFT JOIN small_df USING (df))), limited AS (SELECT *, CASE  WHEN ((NOT (below IS NULL))) THEN (least(greatest(below, low), estimate)) ELSE NULL END AS lower, CASE  WHEN ((NOT (above IS NULL))) THEN (greatest(least(above, high), estimate)) ELSE NULL END AS upper FROM (SELECT *, CASE  WHEN ((NOT (pull IS NULL))) THEN ((((estimate + ((pull * (low + high)) / 2)) + (CAST(-1.0 AS DOUBLE) * sqrt((pull * (((estimate - low) * (high - estimate)) + ((pull * power((high - low), 2)) / 4)))))) / (1 + pull))) WHEN (((variance = 0) AND (estimate IN (low, high)))) THEN ((CAST(-1.0 AS DOUBLE) * CAST('Infinity' AS DOUBLE))) WHEN (((scale = 't') OR ((low = CAST('-Infinity' AS DOUBLE)) AND (high = CAST('Infinity' AS DOUBLE))))) THEN ((estimate + ((CAST(-1.0 AS DOUBLE) * critical) * sqrt(variance)))) WHEN ((high = CAST('Infinity' AS DOUBLE))) THEN ((low + ((estimate - low) * exp((((CAST(-1.0 AS DOUBLE) * critical) * sqrt(variance)) / (estimate - low)))))) WHEN ((low = CAST('-Infinity' AS DOUBLE))) THEN ((high - ((high - estimate) * exp(((-(((CAST(-1.0 AS DOUBLE) * critical) * sqrt(variance)))) / (high - estimate)))))) ELSE (low + ((high - low) / (1 + (((high - estimate) / (estimate - low)) * exp((((-(((CAST(-1.0 AS DOUBLE) * critical) * sqrt(variance)))) * (high - low)) / ((estimate - low) * (high - estimate)))))))) END AS below, CASE  WHEN ((NOT (pull IS NULL))) THEN ((((estimate + ((pull * (low + high)) / 2)) + (CAST(1.0 AS DOUBLE) * sqrt((pull * (((estimate - low) * (high - estimate)) + ((pull * power((high - low), 2)) / 4)))))) / (1 + pull))) WHEN (((variance = 0) AND (estimate IN (low, high)))) THEN ((CAST(1.0 AS DOUBLE) * CAST('Infinity' AS DOUBLE))) WHEN (((scale = 't') OR ((low = CAST('-Infinity' AS DOUBLE)) AND (high = CAST('Infinity' AS DOUBLE))))) THEN ((estimate + ((CAST(1.0 AS DOUBLE) * critical) * sqrt(variance)))) WHEN ((high = CAST('Infinity' AS DOUBLE))) THEN ((low + ((estimate - low) * exp((((CAST(1.0 AS DOUBLE) * critical) * sqrt(variance)) / (estimate - low)))))) WHEN ((low = CAST('-Infinity' AS DOUBLE))) THEN ((high - ((high - estimate) * exp(((-(((CAST(1.0 AS DOUBLE) * critical) * sqrt(variance)))) / (high - estimate)))))) ELSE (low + ((high - low) / (1 + (((high - estimate) / (estimate - low)) * exp((((-(((CAST(1.0 AS DOUBLE) * critical) * sqrt(variance)))) * (high - low)) / ((estimate - low) * (high - estimate)))))))) END AS above FROM (SELECT *, CASE  WHEN (((NOT has_se) OR ((high - low) = CAST('Infinity' AS DOUBLE)))) THEN (NULL) WHEN ((COALESCE(variance, 0) = 0)) THEN (((CAST(1.9599639845400536 AS DOUBLE) * CAST(1.9599639845400536 AS DOUBLE)) / greatest(support, 1))) WHEN ((scale = 'wilson')) THEN (((critical * critical) * greatest((1 / size), (variance / "nullif"(((estimate - low) * (high - estimate)), 0))))) ELSE NULL END AS pull FROM with_critical) AS pulled) AS unclamped), shown AS (SELECT slice, "target", "position", metric, estimate, sqrt(variance) AS mcse, lower, upper, n_used, n_missing, units, "nullif"(concat_ws('; ', CASE  WHEN ((n_used = 0)) THEN ('no usable rows') WHEN ((estimate IS NULL)) THEN (why_undefined) WHEN ((NOT (CAST(NULL AS VARCHAR) IS NULL))) THEN (CAST(NULL AS VARCHAR)) WHEN ((NOT (remark IS NULL))) THEN (remark) WHEN ((NOT has_se)) THEN ('declared without a standard error') WHEN (((variance IS NULL) AND (support < 2))) THEN ('too few rows for a standard error') WHEN ((variance IS NULL)) THEN ('the standard error is undefined here') WHEN ((NOT (estimate BETWEEN declared_low AND declared_high))) THEN ('outside its declared range') WHEN (((variance = 0) AND (scale != 'wilson'))) THEN ('no variation, so the standard error of 0 says little') ELSE NULL END, CASE  WHEN (is_small) THEN ('few rows or events, so the interval and any test are rough') ELSE NULL END), '') AS note FROM limited) SELECT metric, estimate, mcse, lower, upper, n_used, n_missing, units, note FROM shown ORDER BY shown.slice, shown."target", shown."position";
COMMENT ON VIEW trial_summary IS 'One row for each cell and metric. Made by Measurand.';
