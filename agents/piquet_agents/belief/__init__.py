"""What the other hand can be: reading an observation, deduction, and sampled games."""
