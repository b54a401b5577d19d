"""What the survey times. Each module has `trials(rows)`."""
