"""Rewrite the header of an older model file, as data, into the present format.

Every number here is what that release had built in. None may follow a later change of the code.
"""

import json
from contextlib import suppress
from typing import Any

from sciforest.storage.tags import flatten

FORMAT = 2
Node = dict[str, Any]

# Format 1's classes: the tag of each, and the constants that it did not store.
_PARTS: dict[str, tuple[str, Node]] = {
    "Encoder": ("encoder", {"percentiles": None, "reach": 1000.0}),
    "Schema": ("schema", {}),
    "Vocabulary": ("vocabulary", {"common_share": 0.1, "unseen_per_single": 0.5}),
    "Clock": ("clock", {}),
    "Forest": ("forest", {}),
    "AttendedForest": ("attended forest", {}),
    "ClusteredForest": ("clustered forest", {}),
    "Tails": ("tails", {}),
    "Landmarks": ("landmarks", {"taming": None}),
    "RangeLandmarks": ("landmarks", {"taming": None}),
    "Scaling": ("scaling", {}),
    "Index": ("index", {}),
    "Refresh": ("refresh", {}),
    "Memory": ("memory", {}),
    "Columns": ("stream columns", {}),
}
_METHODS = {"FairCutForest": "faircut", "KMeansOutlier": "kmeans", "OneClassSVM": "svm"}
_METHODS["StreamingAMCIForest"] = "stream"
_TIE = {"tie": 1 + 1e-9}


def upgraded(header: Node) -> Node:
    """The header's model, in the present format."""
    if header["format"] not in (1, FORMAT):
        raise ValueError(
            f"it has format {header['format']}, and this sciforest reads formats up to {FORMAT}; "
            "upgrade sciforest"
        )
    return _from_1(header["model"]) if header["format"] == 1 else header["model"]


def _from_1(node: Any) -> Any:
    if isinstance(node, list):
        return [_from_1(item) for item in node]
    if not isinstance(node, dict):
        return node
    state = {name.rstrip("_"): _from_1(item) for name, item in node.get("state", {}).items()}
    if "parameters" not in node:
        tag, constants = _PARTS[node["type"]]
        return {"type": tag} | state | constants
    method = _METHODS.get(node["type"], node["type"].lower())
    values = [[name, _from_1(item)] for name, item in node["parameters"].items()]
    settings = {"type": "settings", "method": method, "values": {"map": values}}
    if not state:
        return settings
    if method == "stream":
        return {"type": "saved stream", "settings": settings, "state": _stream(state)}
    model = {name: state.pop(name) for name in ("encoder", "threshold")}
    model |= {"readings": [], "context": None, "verdicts": None}
    if method == "blend":
        scorer = _blend(state, node["state"]["detectors_"] + node["state"]["measures_"])
    else:
        scorer = _paths(state["forest"]) if "forest" in state else _points(method, state)
    return {"type": "model", "settings": settings, "scorer": scorer, "calibration": None} | model


def _paths(trees: Node) -> Node:
    first = trees["forests"][0]["forest"] if "forests" in trees else trees
    psi = trees["psi"] if "forests" in trees else int(first["size"][0])
    discounts = {"type": "discounts", "psi": psi, "ranged": first["acceptable_range"]}
    discounts |= {"uncommon_share": 0.1, "mildest": 1 - 1e-10}
    return {"type": "paths", "trees": trees, "discounts": discounts}


def _points(method: str, state: Node) -> Node:
    shared = {name: state.pop(name) for name in ("scaling", "doubtful_score", "novel_score")}
    measure = {"type": method} | state | (_TIE if method in ("lof", "odin") else {})
    return {"type": "points", "measure": measure} | shared


def _blend(state: Node, old_members: list[Node]) -> Node:
    members = [
        {name: model[name] for name in ("settings", "scorer", "threshold")}
        for model in state["detectors"]
    ]
    for measure in state["measures"]:
        scorer = measure | {"discounts": members[0]["scorer"]["discounts"]}
        members.append({"settings": None, "scorer": scorer, "threshold": None})
    for member, old in zip(members, old_members, strict=True):
        member |= {"type": "member", "name": old["type"], "calibration": None}
    mixture = {"type": "mixture", "members": members, "scales": state["calibration"]}
    return mixture | {"consensus": 0.0, "cells": None}


def _stream(state: Node) -> Node:
    """The command kept its place as JSON text in the bookmark."""
    state |= {"type": "stream state", "position": None, "time": None, "by": None, "context": None}
    state["incidents"] = {"type": "incidents", "count": 0}
    state["incidents"] |= {name: {"map": []} for name in ("open", "quiet", "latest")}
    with suppress(ValueError, TypeError):
        if {"settings", "opening", "evidence"} <= set(position := json.loads(state["bookmark"])):
            state |= {"position": flatten(position), "bookmark": ""}
    return state
