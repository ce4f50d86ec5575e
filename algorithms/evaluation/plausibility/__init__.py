"""How plausible a partition is when there is no truth: the evidence, and the judge that weighs it."""
