name: fit
fields:
  loss: {role: estimate, range: [0, null], dimension: parameter}
  covered: {role: binary, dimension: parameter}
