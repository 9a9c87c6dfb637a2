"""The specification of omnitron: slow, plain, and sharing no code with the library it judges.

Bounded isotonic regression
    problem            the problem, read into rational numbers
    exact              its solution in rational arithmetic
    quadratic_program  its solution by cvxpy
    optimality         the Karush-Kuhn-Tucker check, which proves a solution optimal
Omniprediction
    population, links, losses, omnigap, isotron, one_dimension
Calibration
    calibration        the measures
    multicalibration   the learners
Testing other implementations
    conformance        a suite to run on a Python function
    vectors            frozen inputs and exact answers, in JSON
"""
