"""A fitted model as plain data: all that predicting needs, and no rows. A saved result holds these."""
