"""Omniprediction: train one predictor, then act on it under losses chosen later."""
