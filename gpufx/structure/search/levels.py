def level_ends(problem):
    import numpy as np

    e = problem.free_ends()[:, 0]
    e = e[:, : np.count_nonzero(e, axis=1).max()]
    return np.maximum.accumulate(e, axis=1)
