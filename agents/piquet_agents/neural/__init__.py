"""Networks that play through numpy: their inputs, their layers, the discard judge, and the shipped weights."""
