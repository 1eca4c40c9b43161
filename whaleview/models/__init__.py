"""Classifiers, the HMM and GMM engine that they use, and model files."""
