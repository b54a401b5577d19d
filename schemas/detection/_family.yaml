# A row is an image. Formulas read its counts tp, fp and fn, and the means over its classes image_dice (which is F1)
# and image_iou. Those are 0 and not missing where has_class is 0, so that a comparison keeps the other side's false alarms.
defaults: [mean_f1]
metrics:
  - mean_f1
  - f1_per_class
  - precision
  - recall
  - mean_f1_per_image
