"""The default learner: one head at a fixed point of Isotron's step, on standardised columns.

`logistic` fits a ridge logistic model by its evidence. That gives `fixed_point` its start, its
preconditioner and the shape of its link's tails, and gives `radius` its scale. No rows are drawn
at random, so the result depends on neither their order nor whether repeats are given as weights.
"""
