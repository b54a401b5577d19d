-- One limit of an interval; side is -1 or 1, and reach is side * critical * SE.
CASE
  WHEN :pull IS NOT NULL THEN (
    :estimate + :pull * (low + high) / 2
      + :side * sqrt(:pull * ((:estimate - low) * (high - :estimate) + :pull * power(high - low, 2) / 4))
  ) / (1 + :pull)
  -- A perfect score at the only end of its range says nothing of how bad the next row could be.
  WHEN :variance = 0 AND :estimate IN (low, high) THEN :side * 'Infinity'::DOUBLE
  WHEN scale = 't' OR (low = '-Infinity'::DOUBLE AND high = 'Infinity'::DOUBLE) THEN :estimate + :reach
  WHEN high = 'Infinity'::DOUBLE THEN low + (:estimate - low) * exp(:reach / (:estimate - low))
  WHEN low = '-Infinity'::DOUBLE THEN high - (high - :estimate) * exp(-:reach / (high - :estimate))
  ELSE low + (high - low) / (
    1 + (high - :estimate) / (:estimate - low) * exp(-:reach * (high - low) / ((:estimate - low) * (high - :estimate)))
  )
END
