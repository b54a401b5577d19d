-- The two-sided critical value of t for large df: the Cornish-Fisher expansion about the normal's, z.
-- zz is z squared.
:z * (1 + ((:zz + 1) / 4
  + (((5 * :zz + 16) * :zz + 3) / 96
  + ((((3 * :zz + 19) * :zz + 17) * :zz - 15) / 384
  + (((((79 * :zz + 776) * :zz + 1482) * :zz - 1920) * :zz - 945) / 92160
  + (((((27 * :zz + 339) * :zz + 930) * :zz - 1782) * :zz - 765) * :zz + 17955) / 368640
  / :df) / :df) / :df) / :df) / :df)
