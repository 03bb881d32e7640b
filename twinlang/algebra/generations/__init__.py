"""Covariances between relatives where mates assort, or where parents act on their children.

`heredity` reads from a model what passes between people. `equilibrium` derives the equations that the population's
covariances obey, and `fixed_point` solves them. `tracing` goes from there to any two people of a pedigree. The
formulas are kept as a `program`, and the rest of the algebra sees only functions of the parameters.
"""
