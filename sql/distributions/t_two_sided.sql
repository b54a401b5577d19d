-- P(|T| > |t|) for Student's t with df degrees of freedom, whole or not. With df = 1e8 it is the normal's.
-- Craig's form is (2 / pi) * the integral over 0..pi/2 of (1 + t^2 / (df * sin(a)^2)) ^ (-df / 2). With
-- tan(a) = exp(u) the integrand is smooth and dies off at both ends, so the trapezoid rule in steps of 1/4
-- is exact to about 1e-8, far into the tail, and needs no gamma function. The nodes are exp(-u).
list_sum(list_transform(
  list_transform(range(-80, 89), lambda k: exp(-k / 4e0)),
  lambda node: power(1 + :t * :t * (1 + node * node) / :df, -:df / 2e0) * node / (1 + node * node)
)) / (2 * pi())
