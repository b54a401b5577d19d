-- How far a gap's limit lies from it, given how far each side's own limit lies (Zou and Donner's MOVER).
CASE
  WHEN :own + :other = 'Infinity'::DOUBLE THEN 'Infinity'::DOUBLE
  ELSE sqrt(abs(:own * :own + :other * :other - 2 * correlation * :own * :other))
END
