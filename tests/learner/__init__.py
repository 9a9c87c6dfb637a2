"""The parts of the classifier's learner, each against its definition.

The certificate is recomputed at the end of a fit, so an error in these would leave it true, and
show only as a slower fit or a worse model.
"""
