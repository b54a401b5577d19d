name: bias
description: Mean of prediction minus response, on the test set. An estimator's bias is performance/bias.
needs: [predictions]
fields:
  value: {role: estimate, direction: target}
