"""What users decide in review: corrections, the review log and the blind audit."""
