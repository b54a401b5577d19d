# A row is an image. Formulas read its counts tp, fp and fn, and the means over its classes image_dice (which is F1)
# and image_iou. Those are 0 and not missing where has_class is 0, so that a comparison keeps the other side's false alarms.
defaults: [mean_dice, mean_iou]
metrics:
  - mean_dice
  - mean_iou
  - dice_per_class
  - foreground_mean_dice
  - dataset_global_mean_dice
