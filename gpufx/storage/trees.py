"""scikit-learn's fitted trees as arrays. It has no public way to make one from its nodes."""

from typing import Any

import numpy as np
from sklearn.tree._tree import NODE_DTYPE
from sklearn.tree._tree import Tree as Tree


def parts_of(tree: Tree) -> list[Any]:
    stored = tree.__getstate__()
    return [tree.n_features, tree.n_classes, tree.max_depth, stored["nodes"], stored["values"]]


def from_parts(
    features: int, classes: np.ndarray, depth: int, stored: np.ndarray, values: np.ndarray
) -> Tree:
    # By name, so that a release of scikit-learn may add fields to its nodes.
    nodes = np.zeros(len(stored), NODE_DTYPE)
    for name in set(NODE_DTYPE.names) & set(stored.dtype.names or ()):
        nodes[name] = stored[name]
    # Its compiled code follows these indices unchecked.
    splits = np.flatnonzero(nodes["left_child"] != -1)
    children = np.array([nodes[f"{side}_child"][splits] for side in ("left", "right")])
    used = nodes["feature"][splits]
    inside = (splits < children) & (children < len(nodes)) & (used >= 0) & (used < features)
    if not (len(nodes) and inside.all()):
        raise ValueError("a tree's nodes point outside it")
    tree = Tree(features, classes.astype(np.intp), len(classes))
    blank = tree.__getstate__()
    tree.__setstate__(
        blank | {"max_depth": depth, "node_count": len(nodes), "nodes": nodes, "values": values}
    )
    return tree
