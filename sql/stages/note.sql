-- Why a number is NULL, or how far to trust it. `special` is the view's own remark.
nullif(concat_ws(
  '; ',
  CASE
    WHEN n_used = 0 THEN :no_rows
    WHEN estimate IS NULL THEN why_undefined
    WHEN :special IS NOT NULL THEN :special
    WHEN remark IS NOT NULL THEN remark
    WHEN NOT has_se THEN 'declared without a standard error'
    WHEN variance IS NULL AND support < 2 THEN :too_few
    WHEN variance IS NULL THEN 'the standard error is undefined here'
    WHEN estimate NOT BETWEEN declared_low AND declared_high THEN 'outside its declared range'
    WHEN variance = 0 AND scale <> 'wilson' THEN 'no variation, so the standard error of 0 says little'
  END,
  CASE WHEN is_small THEN :small END,
  :fold_notes
), '')
