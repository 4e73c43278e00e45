"""The rules, as compiled kernels over one small record. Kernels check nothing: their callers do."""
