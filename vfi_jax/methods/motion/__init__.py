"""What HOMDF and the hybrid share: track the motion, plan a frame, paint it."""
