"""Estimators with the interface of scikit-learn, which are fitted afresh in each fold."""
