"""The hybrid's learned matcher, which finds fast subjects without HOMDF's help."""
